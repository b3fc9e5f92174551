//! Slices, iterators, enums and panics.
#![cfg_attr(not(native), no_std)]
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering};

extern "C" {
    #[link_name = "julia.air.thread_position_in_grid.i32"]
    fn thread_position() -> u32;
}

fn position() -> usize {
    unsafe { thread_position() as usize }
}

// run: same_rows 32/16 u32[32] u32[132]=0..1.2 u8[64]=0..2
#[no_mangle]
pub extern "C" fn same_rows(out: &mut [u32; 32], rows: &[[u32; 4]; 33], bytes: &[u8; 64]) {
    let i = position();
    let order = bytes[i..i + 3].cmp(&bytes[i + 1..i + 5]) as i32 + 1;
    out[i] = (rows[i] == rows[i + 1]) as u32 + 2 * (bytes[i..i + i % 4] == bytes[..i % 4]) as u32 + 4 * order as u32;
}

// run: correlate 16/8 f32[16] f32[64]=-1..1 u32=9
#[no_mangle]
pub extern "C" fn correlate(out: &mut [f32; 16], signal: &[f32; 64], length: u32) {
    const TAPS: [f32; 4] = [0.5, -1.0, 0.25, 2.0];
    let window = &signal[position()..][..length as usize];
    let dot: f32 = window.iter().zip(TAPS.iter().cycle()).map(|(x, tap)| x * tap).sum();
    let peak = window.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f32::max);
    let tail = window.iter().chain(&TAPS).rev().step_by(3).filter(|x| **x > 0.0).count();
    out[position()] = dot + peak + tail as f32 + *window.get(position()).unwrap_or(&7.0);
}

// run: look_up 64/32 i32[64]=1..5 i32[10]=-3..4 u32[64]=0..13
#[no_mangle]
pub extern "C" fn look_up(out: &mut [i32; 64], table: &[i32; 10], keys: &[u32; 64]) {
    let i = position();
    unsafe { core::ptr::write_volatile(&mut out[i], -1) };
    let divisor = table[keys[i] as usize];
    assert!(divisor != 3, "thread {i} found {divisor}");
    let narrow: u8 = (divisor + 2).try_into().expect("a small divisor");
    out[i] = 1000 / divisor + narrow as i32;
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Number(u32),
    Word(&'a [u8]),
    End,
}

fn tokenize(text: &[u8]) -> Result<Token<'_>, &'static str> {
    match text {
        [] => Ok(Token::End),
        [b'0'..=b'9', ..] => {
            let digits = text.iter().take_while(|c| c.is_ascii_digit());
            digits.map(|c| (c - b'0') as u32).try_fold(0u32, |n, d| n.checked_mul(10)?.checked_add(d)).map(Token::Number).ok_or("too large")
        }
        [b':', rest @ ..] => Ok(Token::Word(rest)),
        _ => Err("unexpected"),
    }
}

// run: tokens 64/32 u32[64] u8[128]=48..60.5
#[no_mangle]
pub extern "C" fn tokens(out: &mut [u32; 64], text: &[u8; 128]) {
    let i = position();
    let source: &[u8] = if i % 10 == 0 { b":keyword" } else { &text[i..i + i % 13] };
    out[i] = match tokenize(source) {
        Ok(Token::Number(n)) => n,
        Ok(word) if word == Token::Word(b"keyword") => 1,
        Ok(Token::Word(word)) => word.split(|c| *c == b'5').map(<[u8]>::len).max().unwrap() as u32,
        Ok(Token::End) => 2,
        Err(message) => message.bytes().map(u32::from).sum(),
    };
}

// run: rank 8/4 i32[320]=-50..50 u32[8]
#[no_mangle]
pub extern "C" fn rank(rows: &mut [[i32; 40]; 8], places: &mut [u32; 8]) {
    let mut row = rows[position()];
    row.sort_unstable_by_key(|x| (x.abs(), *x));
    places[position()] = row.binary_search_by_key(&(20, 20), |x| (x.abs(), *x)).map_or_else(|at| at, |_| 99) as u32;
    row.rotate_left(position());
    row[..9].reverse();
    row.copy_within(0..6, 3);
    rows[position()].swap_with_slice(&mut row);
}

trait Filter {
    fn apply(&self, x: f32) -> f32;
}

struct Gain<'a>(&'a f32);
struct Clip(f32, f32);

impl Filter for Gain<'_> {
    fn apply(&self, x: f32) -> f32 {
        x * self.0
    }
}

impl Filter for Clip {
    fn apply(&self, x: f32) -> f32 {
        x.clamp(self.0, self.1)
    }
}

// run: filters 32/16 f32[32]=-2..2 f32[1]=1..2
#[no_mangle]
pub extern "C" fn filters(samples: &mut [f32; 32], gain: &f32) {
    let (own, half) = (Gain(gain), Gain(&0.5));
    let chain: [&dyn Filter; 3] = [&own, &Clip(-1.0, 1.5), &half];
    let offset: &dyn Fn(f32) -> f32 = &|x| x + position() as f32;
    samples[position()] = offset(chain[position() % 3..].iter().fold(samples[position()], |x, filter| filter.apply(x)));
}

// run: count 64/32 u32[6] u8[8] u32[64]=any
#[no_mangle]
pub extern "C" fn count(bins: &[AtomicU32; 6], seen: &[AtomicBool; 8], keys: &[u32; 64]) {
    let key = keys[position()];
    bins[key as usize % 4].fetch_add(1, Ordering::Relaxed);
    bins[4].fetch_max(key, Ordering::AcqRel);
    let _ = bins[5].fetch_update(Ordering::SeqCst, Ordering::SeqCst, |n| n.checked_add(key % 7));
    seen[key as usize % 7].store(true, Ordering::Release);
}

// run: fields 32/16 u32[128] u8[160]=44..52
#[no_mangle]
pub extern "C" fn fields(out: &mut [[u32; 4]; 32], text: &[u8; 160]) {
    let own = unsafe { core::str::from_utf8_unchecked(&text[position()..][..4 * position()]) };
    let line = if position() == 5 { "größer,als/zwölf,12" } else { own };
    let total = line.split(',').filter_map(|field| field.parse::<u16>().ok()).map(u32::from).sum();
    out[position()] = [total, line.chars().count() as u32, line.rfind('/').map_or(999, |at| at as u32), line.as_bytes().contains(&b'3') as u32];
}

// run: report 8/8 u32[8]=0..4
#[no_mangle]
pub extern "C" fn report(codes: &mut [u32; 8]) {
    fn give_up(last_words: impl FnOnce() -> u32) -> u32 {
        last_words()
    }
    let own = &mut codes[position()];
    *own = own.checked_sub(2).unwrap_or_else(|| {
        give_up(|| {
            unsafe { core::ptr::write_volatile(own, 404) };
            panic!("too small")
        })
    });
}

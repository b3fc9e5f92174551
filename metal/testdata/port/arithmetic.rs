//! The methods of Rust's integers.
#![cfg_attr(not(native), no_std)]

extern "C" {
    #[link_name = "julia.air.thread_position_in_grid.i32"]
    fn thread_position() -> u32;
}

fn position() -> usize {
    unsafe { thread_position() as usize }
}

#[repr(C)]
pub struct Account {
    id: u8,
    balance: i128,
    limit: u128,
}

// run: settle 64/32 u64[384]=any u64[1024]
#[no_mangle]
pub extern "C" fn settle(accounts: &mut [Account; 64], out: &mut [[u128; 8]; 64]) {
    let account = &mut accounts[position()];
    let (x, y) = (account.balance >> (account.id % 128), account.limit >> (2 * position()));
    out[position()] = [
        x.checked_mul(y as i128).unwrap_or(-1) as u128,
        y.saturating_mul(x as u128).wrapping_sub(y.wrapping_pow(3)),
        account.balance.saturating_add(account.limit as i128) as u128,
        x.rem_euclid(1_000_000_007_000_000_009_000) as u128 + y.isqrt(),
        y.rotate_left(account.id as u32).swap_bytes() ^ y.reverse_bits(),
        (x.leading_ones() + y.count_ones() + y.checked_ilog10().unwrap_or(0)) as u128 + x.unsigned_abs().min(y),
        (x as f32 * 3.0) as i128 as u128,
        match y % 3 << 100 {
            0 => 10,
            0x10_0000_0000_0000_0000_0000_0000 => 20,
            _ => u128::from_be_bytes(x.to_le_bytes()),
        },
    ];
    account.balance = x.signum();
}

// run: chacha 8/8 u32[128]=any
#[no_mangle]
pub extern "C" fn chacha(blocks: &mut [[u32; 16]; 8]) {
    let mut state = blocks[position()];
    for round in 0..8 {
        for column in 0..4 {
            let [a, b, c, d] = core::array::from_fn(|row| 4 * row + (column + round % 2 * row) % 4);
            for (sum, addend, mixed, turn) in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)] {
                state[sum] = state[sum].wrapping_add(state[addend]);
                state[mixed] = (state[mixed] ^ state[sum]).rotate_left(turn);
            }
        }
    }
    blocks[position()].iter_mut().zip(state).for_each(|(word, mixed)| *word = word.wrapping_add(mixed));
}

// run: mix_audio 4/4 i16[512]=any i16[512]=any u32=120
#[no_mangle]
pub unsafe extern "C" fn mix_audio(track: *mut i16, other: *const i16, length: u32) {
    let track = core::slice::from_raw_parts_mut(track.add(128 * position()), length as usize);
    let other = core::slice::from_raw_parts(other.add(128 * position()), length as usize);
    for (sample, added) in track.iter_mut().zip(other) {
        if added.abs_diff(0) > 8000 {
            *sample = sample.saturating_add(*added);
        }
    }
    for frame in track.chunks_exact_mut(2) {
        frame.swap(0, 1);
    }
    let loudest = other.iter().enumerate().max_by_key(|(_, sample)| sample.unsigned_abs()).map(|(at, _)| at);
    track[0] = core::hint::black_box(loudest.unwrap() as i16);
}

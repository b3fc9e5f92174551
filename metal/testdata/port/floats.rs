//! The methods of Rust's floats, which are in std.

extern "C" {
    #[link_name = "julia.air.thread_position_in_grid.i32"]
    fn thread_position() -> u32;
}

fn position() -> usize {
    unsafe { thread_position() as usize }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Vec3([f32; 3]);

impl core::ops::Add for Vec3 {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Vec3([0, 1, 2].map(|axis| self.0[axis] + other.0[axis]))
    }
}

// run: orbit 32/16 f32[96]=-2..2 u8[96] within=1e-5
#[no_mangle]
pub extern "C" fn orbit(points: &mut [Vec3; 32], pixels: &mut [[u8; 3]; 32]) {
    let Vec3([x, y, z]) = points[position()];
    pixels[position()] = [x, y, z].map(|channel| (channel * 200.0).round() as u8);
    let (sine, cosine) = y.atan2(x).sin_cos();
    let turned = Vec3([x.hypot(y) * cosine, z.powi(3).mul_add(sine, x.exp_m1()), z.abs().ln_1p().cbrt()]);
    points[position()] = turned + Vec3([x.rem_euclid(0.3), y.tanh().to_degrees(), z.fract().signum() + z.asinh()]) + Vec3::default();
}

// run: normal_samples 32/16 f64[64] u64[32]=any within=1e-14
#[no_mangle]
pub extern "C" fn normal_samples(out: &mut [[f64; 2]; 32], seeds: &[u64; 32]) {
    let mut state = seeds[position()];
    let mut uniform = || {
        state = state.wrapping_add(0xa076_1d64_78bd_642f);
        let product = state as u128 * (state ^ 0xe703_7ed1_a0b4_28db) as u128;
        ((product >> 64) as u64 ^ product as u64) as f64 / u64::MAX as f64
    };
    let (radius, angle) = ((-2.0 * uniform().ln()).sqrt(), std::f64::consts::TAU * uniform());
    let mut pair = [radius * angle.cos(), radius * angle.sin()];
    if pair[0].total_cmp(&pair[1]).is_gt() {
        pair.reverse();
    }
    out[position()] = pair.map(|x| x.clamp(-2.0, 2.0).powi(3) + (x * 100.0) as i8 as f64 + x.abs().log10().max(-1.0) + x.atan());
}

// Vector types, and the geometric, common and relational functions.

typedef struct { float4 light; float radius, shine; int bounces, flags; } Scene;

// run: shade 64/16 f32[256] f32[256]=-1..1 value:f32[8]=0.5..1 within=2e-5
kernel void shade(global float4 *colours, global const float4 *rays, Scene scene) {
	float3 ray = normalize(rays[get_global_id(0)].xyz), centre = (float3)(0.2f, 0.1f, 0.4f);
	float along = dot(centre, ray), miss = distance(centre, along * ray);
	float3 normal = normalize(along * ray - centre + cross(ray, scene.light.zyx));
	float glow = smoothstep(0.0f, scene.radius, miss) + pow(fmax(dot(normal, scene.light.xyz), 0.0f), 4 * scene.shine);
	float3 colour = mix(clamp(normal, -0.5f, 0.5f), sign(ray), 0.25f) * glow + step(0.1f, ray);
	colours[get_global_id(0)] = (float4)(colour, degrees(length(ray.xy)));
}

// run: bodies 32/16 f32[96]=-1..1 f32[96] f32=0.01 within=1e-4
kernel void bodies(global const float *places, global float *pulls, float softening) {
	float3 own = vload3(get_global_id(0), places), pull = 0;
	for (size_t j = 0; j < get_global_size(0); j++) {
		float3 towards = vload3(j, places) - own;
		pull += towards * pown(rsqrt(dot(towards, towards) + softening), 3);
	}
	vstore3(pull, get_global_id(0), pulls);
}

// run: choose 64/32 f32[512] i32[512] f32[512]=any u32[256]=any
kernel void choose(global float8 *out, global int4 *tests, global const float8 *in, global const uint4 *masks) {
	size_t i = get_global_id(0);
	float8 v = in[i];
	float4 least = select(v.lo, v.hi, isless(v.hi, v.lo));
	out[i] = (float8)(shuffle2(least, v.odd, masks[i]), bitselect(v.s01, v.s23, (float2)(-0.0f)), shuffle(v, masks[i].xy));
	tests[2 * i] = isnan(v.lo) + 2 * isinf(v.hi) + 4 * signbit(v.even) + 8 * isnotequal(v.lo, v.hi);
	tests[2 * i + 1] = (int4)(any(v > 100), all(isfinite(v.s012)), isgreaterequal(v.s0, v.s1), select(3, 4, (int)masks[i].z & 1));
}

// run: convert 128/32 u8[512] i32[1024] f32[512] u16[512] f32[512]=-400..400 i32[512]=any
kernel void convert(global uchar4 *bytes, global int4 *whole, global float4 *real, global half *halves, global const float4 *x, global const int4 *n) {
	size_t i = get_global_id(0);
	bytes[i] = convert_uchar4_sat_rte(x[i]);
	whole[2 * i] = (int4)(convert_int2_rtn(x[i].xy), convert_int_rtp(x[i].z), convert_int_sat(x[i].w * 1e7f));
	whole[2 * i + 1] = (int4)(convert_int3(convert_short3_sat(n[i].xyz >> 15)), convert_uint_sat(n[i].w));
	vstore_half2(x[i].xy, 2 * i, halves);
	vstore_half2_rtz(x[i].zw, 2 * i + 1, halves);
	real[i] = (float4)(convert_float(as_uint(n[i].x)), convert_float(n[i].y), vload_half2(2 * i, halves));
}

// run: integers 64/32 u32[1024] u8[1024] u64[128] u32[256]=any
kernel void integers(global uint4 *words, global uchar16 *bytes, global long2 *longs, global const uint4 *in) {
	size_t i = get_global_id(0);
	uint4 u = in[i];
	int4 s = as_int4(u);
	words[4 * i] = rotate(u, u.yzwx) ^ mul_hi(u, u.wzyx) ^ as_uint4(mad_hi(s, s.yxwz, s));
	words[4 * i + 1] = clz(u >> u.x) + 100 * popcount(u) + abs_diff(s, s.wzyx);
	words[4 * i + 2] = (uint4)(as_uint2(hadd(s.xy, s.zw)), rhadd(u.x, u.y), mad24(u.x >> 8, u.y >> 24, u.z));
	words[4 * i + 3] = (uint4)(as_uint2(clamp(s.xy, -1000000000, 7)), min(u.z, u.w), mad_sat(s.x >> 14, s.y >> 15, s.z));
	bytes[i] = add_sat(as_uchar16(u), as_uchar16(u.yzwx)) ^ abs(sub_sat(as_char16(u), (char16)(50)));
	longs[i] = mul_hi(upsample(s.xy, u.zw), (long2)(-0x123456789abcdefL));
}

// run: functions 128/32 f32[2048] i32[384] f32[256]=-4..4 within=3e-6
kernel void functions(global float2 *out, global int *whole, global const float2 *in) {
	size_t i = get_global_id(0);
	float2 x = in[i], part, cosine;
	int2 exponent;
	out[8 * i] = fract(x, &part) + part * 0.5f;
	out[8 * i + 1] = sincos(x, &cosine) - cosine;
	out[8 * i + 2] = ldexp(frexp(x, &exponent), 3) + remainder(x, 0.75f);
	out[8 * i + 3] = sinpi(x) + cospi(x.yx) + atan2pi(x, x.yx);
	out[8 * i + 4] = rootn(x, (int2)(3, 5)) + powr(fabs(x), 1.5f);
	out[8 * i + 5] = maxmag(x, x.yx) + exp10(x / 4) + cbrt(x);
	out[8 * i + 6] = erf(x) + log1p(fabs(x)) + asinh(x);
	out[8 * i + 7] = (float2)(hypot(x.x, x.y), native_divide(x.x, 2) + fmod(x.y, 1.25f));
	vstore3((int3)(exponent, ilogb(x.x)), i, whole);
}

// run: precise 32/16 f64[128]=-3..3 f32[128] within=1e-14
kernel void precise(global double4 *points, global float4 *rounded) {
	double4 p = points[get_global_id(0)];
	rounded[get_global_id(0)] = convert_float4(p * 0.1);
	points[get_global_id(0)] = normalize(p) * exp(p.wzyx) + select(atan(p), round(p), p > 1) + convert_double4(convert_int4(p * 10));
}

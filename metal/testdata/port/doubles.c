// Double, which is computed in software.
#include <stdint.h>

unsigned position(void) __asm__("julia.air.thread_position_in_grid.i32");

// run: compensated_sum 8/8 f64[8] f32[8] f32[800]=-1000..1000 i32=100 f64=0.1
void compensated_sum(double *sums, float *means, const float *in, int n, double scale) {
	double sum = 0, lost = 0;
	for (int j = 0; j < n; j++) {
		double term = in[n * position() + j] * scale - lost, next = sum + term;
		lost = next - sum - term, sum = next;
	}
	sums[position()] = sum, means[position()] = sum / n;
}

// run: solve 8/4 f64[160]=-1..1
void solve(double (*systems)[4][5]) {
	double (*m)[5] = systems[position()];
	for (int column = 0; column < 4; column++) {
		int pivot = column;
		for (int row = column + 1; row < 4; row++)
			if (__builtin_fabs(m[row][column]) > __builtin_fabs(m[pivot][column])) pivot = row;
		for (int k = 0; k < 5; k++) {
			double swap = m[pivot][k];
			m[pivot][k] = m[column][k], m[column][k] = swap;
		}
		for (int row = 0; row < 4; row++)
			for (int k = 4; row != column && k >= column; k--) m[row][k] -= m[row][column] / m[column][column] * m[column][k];
	}
}

// run: spectrum 16/8 f64[32] f64[16]=-1..1 within=1e-14
void spectrum(double _Complex *out, const double *in) {
	double _Complex sum = 0;
	for (int j = 0; j < 16; j++) {
		double angle = -0.39269908169872414 * j * position();
		sum += in[j] * __builtin_complex(__builtin_cos(angle), __builtin_sin(angle));
	}
	out[position()] = sum * sum / (sum + 20);
}

#define D(name) __builtin_##name

// run: exact_functions 512/64 f64[10240] i64[2048] f64[1024]=any u64[512]=any
void exact_functions(double *out, int64_t *whole, const double *in, const uint64_t *bits) {
	double x = in[2 * position()], y = in[2 * position() + 1];
	uint64_t n = bits[position()];
	int exponent;
	out += 20 * position(), whole += 4 * position();
	*out++ = D(floor)(x), *out++ = D(ceil)(x), *out++ = D(round)(x), *out++ = D(rint)(x), *out++ = D(sqrt)(x), *out++ = D(fma)(x, y, 1);
	*out++ = D(fmod)(x, y), *out++ = D(remainder)(x, y), *out++ = D(nextafter)(x, y), *out++ = D(fmin)(x, 1) - D(fmax)(y, 2);
	*out++ = D(ldexp)(x, 5 * (int)position() - 1200), *out++ = D(frexp)(x, &exponent), *out++ = (float)x;
	*out++ = n, *out++ = (int16_t)n, *out++ = (int64_t)n, *out++ = (unsigned __int128)n * n, *out++ = -x;
	out[1] = D(modf)(x, out);
	if (D(fabs)(x) < 1e18) whole[0] = x, whole[1] = D(llround)(x) + exponent, whole[2] = (__int128)(x * 1e15) >> 50;
	whole[3] = (x < y) + 2 * (x >= y) + 4 * (x != y) + 8 * !(x <= y) + 16 * D(isunordered)(x, y) + 32 * D(islessgreater)(x, y) + 64 * D(isnormal)(x);
}

// run: rounded_functions 512/64 f64[12288] f64[1024]=any ulp=8
void rounded_functions(double *out, const double *in) {
	double x = in[2 * position()], y = in[2 * position() + 1];
	out += 24 * position();
	*out++ = D(sin)(x), *out++ = D(atan)(x), *out++ = D(tan)(x), *out++ = D(asin)(x), *out++ = D(acos)(x), *out++ = D(atan2)(x, y);
	*out++ = D(sinh)(x), *out++ = D(cosh)(x), *out++ = D(tanh)(x), *out++ = D(asinh)(x), *out++ = D(acosh)(x), *out++ = D(atanh)(x);
	*out++ = D(exp)(x), *out++ = D(expm1)(x), *out++ = D(log2)(x), *out++ = D(log1p)(x), *out++ = D(log10)(x), *out++ = D(pow)(x, y);
	*out++ = D(cbrt)(x), *out++ = D(hypot)(x, y), *out++ = D(erf)(x), *out++ = D(erfc)(x), *out++ = D(tgamma)(x), *out++ = D(exp2)(x);
}

// run: log_gamma 256/64 f64[256]=any within=4e-15
void log_gamma(double *x) { x[position()] = D(lgamma)(x[position()]); }

// The twins of kernels.go, and of four of package algo's functions, as one would write them in ISPC.
// Each takes the lengths of its first two arrays, and then the three arrays.

#define TWIN(name, A, B, Out) export void name(uniform int na, uniform int nb, const uniform A a[], const uniform B b[], uniform Out out[])

static const uniform int side = 256;

struct Body { float x, y, z, mass; };

TWIN(saxpy, float, float, float) {
    foreach (i = 0 ... na) out[i] = 2.5f * a[i] + b[i];
}

static inline float normalShare(float x) {
    float k = 1 / (1 + 0.2316419f * abs(x));
    float tail = 0.39894228f * exp(-x * x / 2) * k *
        (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    return x > 0 ? 1 - tail : tail;
}

TWIN(blackScholes, float, float, float) {
    const uniform float strike = 1.5f, rate = 0.02f, volatility = 0.3f;
    foreach (i = 0 ... na) {
        float s = a[i], t = b[i];
        float spread = volatility * sqrt(t);
        float d = (log(s / strike) + (rate + volatility * volatility / 2) * t) / spread;
        out[i] = s * normalShare(d) - strike * exp(-rate * t) * normalShare(d - spread);
    }
}

TWIN(mandelbrot, float, float, int) {
    for (uniform int row = 0; row < nb; row++) foreach (column = 0 ... na) {
        float cx = a[column];
        float x = cx, y = b[row];
        int n;
        for (n = 0; n < 256; n++) {
            if (x * x + y * y > 4) break;
            float nextX = x * x - y * y + cx, nextY = 2 * x * y + b[row];
            unmasked { x = nextX; y = nextY; }
        }
        out[row * na + column] = n;
    }
}

// Whole gangs of structs are transposed with the library's functions: the lengths here are multiples of 64.
static inline Body loadBodies(const uniform Body * uniform from) {
    Body b;
    aos_to_soa4((uniform float * uniform)from, &b.x, &b.y, &b.z, &b.mass);
    return b;
}

TWIN(nBody, Body, Body, Body) {
    for (uniform int i = 0; i < na; i += programCount) {
        Body own = loadBodies(a + i);
        float px = 0, py = 0, pz = 0;
        for (uniform int j = 0; j < nb; j++) {
            float x = b[j].x - own.x, y = b[j].y - own.y, z = b[j].z - own.z;
            float square = x * x + y * y + z * z + 0.01f;
            float force = b[j].mass / (square * sqrt(square));
            px += x * force; py += y * force; pz += z * force;
        }
        soa_to_aos4(px, py, pz, 0.0f, (uniform float * uniform)(out + i));
    }
}

TWIN(particles, Body, Body, Body) {
    for (uniform int i = 0; i < na; i += programCount) {
        Body p = loadBodies(a + i), v = loadBodies(b + i);
        soa_to_aos4(p.x + v.x * 0.01f, p.y + v.y * 0.01f, p.z + v.z * 0.01f, p.mass, (uniform float * uniform)(out + i));
    }
}

TWIN(stencil, float, float, float) {
    for (uniform int y = 1; y < nb - 1; y++) foreach (x = 1 ... nb - 1) {
        int i = y * nb + x;
        out[i] = 0.6f * a[i] + 0.1f * (a[i - 1] + a[i + 1] + a[i - nb] + a[i + nb]);
    }
}

TWIN(convolve, float, float, float) {
    for (uniform int y = 0; y < side; y++) foreach (x = 0 ... side) {
        float sum = 0;
        for (uniform int k = 0; k < nb; k++) sum += b[k] * a[y * side + clamp(x + k - nb / 2, 0, side - 1)];
        out[y * side + x] = sum;
    }
}

TWIN(matrixProduct, float, float, float) {
    for (uniform int y = 0; y < side; y++) foreach (x = 0 ... side) {
        float sum = 0;
        for (uniform int k = 0; k < side; k++) sum += a[y * side + k] * b[k * side + x];
        out[y * side + x] = sum;
    }
}

TWIN(polynomial, double, double, double) {
    foreach (i = 0 ... na) {
        double sum = 0, x = a[i];
        for (uniform int k = 0; k < nb; k++) sum = sum * x + b[k];
        out[i] = sum;
    }
}

TWIN(hash, uint32, uint32, uint32) {
    foreach (i = 0 ... na) {
        uint32 h = a[i];
        for (uniform int k = 0; k < nb; k++) {
            h = (h ^ b[k] ^ h >> 16) * 0x85ebca6bu;
            h = (h ^ h >> 13) * 0xc2b2ae35u;
        }
        out[i] = h;
    }
}

TWIN(collatz, uint32, uint32, uint32) {
    uniform uint32 limit = b[0];
    foreach (i = 0 ... na) {
        uint32 steps = 0;
        for (uint32 n = a[i]; and(n > 1, steps < limit); steps++) n = select((n & 1) == 0, (int)(n >> 1), (int)(3 * n + 1));
        out[i] = steps;
    }
}

TWIN(blend, uint8, uint8, uint8) {
    foreach (i = 0 ... na) out[i] = min(((int)a[i] * 200 + (int)b[i] * 100) >> 8, 255);
}

TWIN(grey, uint8, uint32, uint8) {
    uniform uint32 red = b[0], green = b[1], blue = b[2];
    foreach (i = 0 ... na) out[i] = (a[3 * i] * red + a[3 * i + 1] * green + a[3 * i + 2] * blue) >> 8;
}

TWIN(lookUp, int, float, float) {
    foreach (i = 0 ... na) out[i] = b[a[i]];
}

TWIN(search, float, float, int) {
    foreach (i = 0 ... na) {
        float key = a[i];
        int lo = 0, hi = nb;
        while (lo < hi) {
            int middle = (lo + hi) >> 1;
            bool below = b[middle] < key;
            lo = select(below, middle + 1, lo);
            hi = select(below, hi, middle);
        }
        out[i] = lo;
    }
}

// ISPC has no barriers: each stretch between two becomes a loop over the threads that have work.
TWIN(treeSum, float, float, float) {
    for (uniform int group = 0; group < na / 256; group++) {
        uniform float sums[256];
        foreach (me = 0 ... 256) sums[me] = a[group * 256 + me] * b[group * 256 + me];
        for (uniform int half = 128; half > 0; half /= 2) foreach (me = 0 ... half) sums[me] += sums[me + half];
        out[group] = sums[0];
    }
}

TWIN(tiledProduct, float, float, float) {
    for (uniform int top = 0; top < side; top += 16) for (uniform int left = 0; left < side; left += 16) {
        uniform float as[16][16], bs[16][16], sums[16][16];
        for (uniform int y = 0; y < 16; y++) foreach (x = 0 ... 16) sums[y][x] = 0;
        for (uniform int from = 0; from < side; from += 16) {
            for (uniform int y = 0; y < 16; y++) foreach (x = 0 ... 16) {
                as[y][x] = a[(top + y) * side + from + x];
                bs[y][x] = b[(from + y) * side + left + x];
            }
            for (uniform int y = 0; y < 16; y++) foreach (x = 0 ... 16) {
                float sum = sums[y][x];
                for (uniform int k = 0; k < 16; k++) sum += as[y][k] * bs[k][x];
                sums[y][x] = sum;
            }
        }
        for (uniform int y = 0; y < 16; y++) foreach (x = 0 ... 16) out[(top + y) * side + left + x] = sums[y][x];
    }
}

// The rows of these two are as long as the second array.
TWIN(softmax, float, float, float) {
    for (uniform int row = 0; row < na; row += nb) {
        float peaks = a[row], sums = 0;
        foreach (i = row ... row + nb) peaks = max(peaks, a[i]);
        uniform float peak = reduce_max(peaks);
        foreach (i = row ... row + nb) {
            float power = exp(a[i] - peak);
            out[i] = power;
            sums += power;
        }
        uniform float scale = 1 / reduce_add(sums);
        foreach (i = row ... row + nb) out[i] *= scale;
    }
}

TWIN(layerNorm, float, float, float) {
    for (uniform int row = 0; row < na; row += nb) {
        float sums = 0, squares = 0;
        foreach (i = row ... row + nb) sums += a[i];
        uniform float mean = reduce_add(sums) / nb;
        foreach (i = row ... row + nb) squares += (a[i] - mean) * (a[i] - mean);
        uniform float scale = 1 / sqrt(reduce_add(squares) / nb + 1e-5f);
        foreach (i = 0 ... nb) out[row + i] = (a[row + i] - mean) * scale * b[i] + b[i];
    }
}

TWIN(sum, float, float, float) {
    float sums = 0;
    foreach (i = 0 ... na) sums += a[i];
    out[0] = reduce_add(sums);
}

TWIN(scan, uint32, uint32, uint32) {
    uniform uint32 before = 0;
    foreach (i = 0 ... na) {
        uint32 sums = exclusive_scan_add(a[i]) + a[i] + before;
        out[i] = sums;
        before = extract(sums, programCount - 1);
    }
}

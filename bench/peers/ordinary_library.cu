// The twins of the kernels in ordinary_*.go, which they follow line by line. They have int indices and no checks,
// promise that their arrays do not overlap, and may fuse multiply-adds. Like Kiln on CUDA, they round quotients and roots correctly.
#include "twin.h"

template <class T>
using In = const T* __restrict__;
template <class T>
using Out = T* __restrict__;

__device__ inline int globalX() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int globalY() { return blockIdx.y * blockDim.y + threadIdx.y; }

// ordinary_grids.go

__global__ void hotspot(int nx, int ny, int nz, In<float> power, In<float> temp, Out<float> next) {
  int x = globalX(), y = globalY(), z = blockIdx.z;
  if (x >= nx || y >= ny) return;
  int c = (z * ny + y) * nx + x;
  int west = x > 0 ? c - 1 : c, east = x < nx - 1 ? c + 1 : c;
  int north = y > 0 ? c - nx : c, south = y < ny - 1 ? c + nx : c;
  int below = z > 0 ? c - nx * ny : c, above = z < nz - 1 ? c + nx * ny : c;
  next[c] = 0.4f * temp[c] + 0.11f * (temp[west] + temp[east]) + 0.12f * (temp[north] + temp[south]) +
            0.07f * (temp[below] + temp[above]) + 0.3f * power[c];
}
TWIN(hotspot) { launchGrid(hotspot, args, args[2]); }

__global__ void srad(int cols, int rows, float speckle, In<float> image, Out<float> coefficients) {
  int x = globalX(), y = globalY();
  if (x >= cols || y >= rows) return;
  float centre = image[y * cols + x];
  float north = image[max(y - 1, 0) * cols + x] - centre;
  float south = image[min(y + 1, rows - 1) * cols + x] - centre;
  float west = image[y * cols + max(x - 1, 0)] - centre;
  float east = image[y * cols + min(x + 1, cols - 1)] - centre;
  float gradient = (north * north + south * south + west * west + east * east) / (centre * centre);
  float laplacian = (north + south + west + east) / centre;
  float spread = 1 + 0.25f * laplacian;
  float q = (0.5f * gradient - 0.0625f * laplacian * laplacian) / (spread * spread);
  float c = 1 / (1 + (q - speckle) / (speckle * (1 + speckle)));
  coefficients[y * cols + x] = c < 0 ? 0 : c > 1 ? 1 : c;
}
TWIN(srad) { launchGrid(srad, args); }

__global__ void convolve(int width, int height, int radius, In<float> filter, In<float> src, Out<float> dst) {
  int atX = globalX(), atY = globalY();
  if (atX >= width || atY >= height) return;
  float sum = 0;
  for (int dy = -radius; dy <= radius; dy++) {
    for (int dx = -radius; dx <= radius; dx++) {
      int x = atX + dx, y = atY + dy;
      if (x >= 0 && x < width && y >= 0 && y < height) sum += filter[(dy + radius) * (2 * radius + 1) + dx + radius] * src[y * width + x];
    }
  }
  dst[atY * width + atX] = sum;
}
TWIN(convolve) { launchGrid(convolve, args); }

__global__ void rotate(int width, int height, float cos, float sin, In<unsigned char> src, Out<unsigned char> dst) {
  int atX = globalX(), atY = globalY();
  if (atX >= width || atY >= height) return;
  float dx = atX - width / 2, dy = atY - height / 2;
  float u = cos * dx - sin * dy + width / 2, v = sin * dx + cos * dy + height / 2;
  float grey = 0;
  if (u >= 0 && v >= 0 && u < width - 1 && v < height - 1) {
    int x = u, y = v;
    float fx = u - x, fy = v - y;
    float top = src[y * width + x] * (1 - fx) + src[y * width + x + 1] * fx;
    float bottom = src[(y + 1) * width + x] * (1 - fx) + src[(y + 1) * width + x + 1] * fx;
    grey = top * (1 - fy) + bottom * fy;
  }
  dst[atY * width + atX] = grey + 0.5f;
}
TWIN(rotate) { launchGrid(rotate, args); }

__global__ void maxpool(int n, int side, int pooled, int window, int stride, In<float> src, Out<float> dst) {
  int i = globalX();
  if (i >= n) return;
  int x = i % pooled, y = i / pooled % pooled, plane = i / pooled / pooled;
  float best = -1e30f;
  for (int dy = 0; dy < window; dy++) {
    for (int dx = 0; dx < window; dx++) {
      float v = src[(plane * side + y * stride + dy) * side + x * stride + dx];
      if (v > best) best = v;
    }
  }
  dst[i] = best;
}
TWIN(maxpool) { launchEach(maxpool, args); }

// ordinary_physics.go

struct Vec {
  float x, y, z;
};
__device__ inline Vec operator+(Vec v, Vec w) { return {v.x + w.x, v.y + w.y, v.z + w.z}; }
__device__ inline Vec operator*(Vec v, float s) { return {v.x * s, v.y * s, v.z * s}; }
__device__ inline float dot(Vec v, Vec w) { return v.x * w.x + v.y * w.y + v.z * w.z; }

struct Gas {
  float density;
  Vec momentum;
  float energy;
};

struct Motion {
  Vec velocity;
  float pressure, wave;
};

__device__ inline Motion motion(Gas g) {
  Vec velocity = g.momentum * (1 / g.density);
  float squared = dot(velocity, velocity);
  float pressure = 0.4f * (g.energy - 0.5f * g.density * squared);
  return {velocity, pressure, sqrtf(squared) + sqrtf(1.4f * pressure / g.density)};
}

__global__ void flux(int n, In<int> neighbours, In<Vec> normals, In<Gas> cells, Out<Gas> fluxes) {
  int i = globalX();
  if (i >= n) return;
  Gas own = cells[i], sum = {};
  Motion m = motion(own);
  for (int face = 0; face < 4; face++) {
    int j = neighbours[4 * i + face];
    Vec normal = normals[4 * i + face];
    if (j < 0) {
      sum.momentum = sum.momentum + normal * m.pressure;
      continue;
    }
    Gas other = cells[j];
    Motion o = motion(other);
    float viscosity = -0.1f * sqrtf(dot(normal, normal)) * (m.wave + o.wave);
    float out = 0.5f * dot(m.velocity, normal), in = 0.5f * dot(o.velocity, normal);
    sum.density += viscosity * (own.density - other.density) + out * own.density + in * other.density;
    sum.energy += viscosity * (own.energy - other.energy) + out * (own.energy + m.pressure) + in * (other.energy + o.pressure);
    sum.momentum = sum.momentum + own.momentum * (out + viscosity) + other.momentum * (in - viscosity);
    sum.momentum = sum.momentum + normal * (0.5f * (m.pressure + o.pressure));
  }
  fluxes[i] = sum;
}
TWIN(flux) { launchEach(flux, args); }

__device__ inline float normalBelow(float d) {
  float k = 1 / (1 + 0.2316419f * fabsf(d));
  float tail = 0.39894228f * expf(-0.5f * d * d) *
               (k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f)))));
  return d > 0 ? 1 - tail : tail;
}

__global__ void options(int n, float rate, float volatility, In<float> prices, In<float> strikes, In<float> years, Out<float> calls,
                        Out<float> puts) {
  int i = globalX();
  if (i >= n) return;
  float price = prices[i], strike = strikes[i], t = years[i];
  float deviation = volatility * sqrtf(t);
  float d = (logf(price / strike) + (rate + 0.5f * volatility * volatility) * t) / deviation;
  float first = normalBelow(d), second = normalBelow(d - deviation);
  float discounted = strike * expf(-rate * t);
  calls[i] = price * first - discounted * second;
  puts[i] = discounted * (1 - second) - price * (1 - first);
}
TWIN(options) { launchEach(options, args); }

struct Lottery {
  unsigned long long state;

  __device__ double draw() {
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return ((double)(state >> 12) + 0.5) / (1ull << 52);
  }
};

__global__ void walk(int n, int steps, double drift, double volatility, Out<double> means) {
  int i = globalX();
  if (i >= n) return;
  Lottery random = {i * 0x9e3779b97f4a7c15ull};
  double price = 100, sum = 0;
  for (int step = 0; step < steps; step++) {
    double radius = sqrt(-2 * log(random.draw()));
    price *= exp(drift + volatility * radius * cos(2 * 3.14159265358979323846 * random.draw()));
    sum += price;
  }
  means[i] = sum / steps;
}
TWIN(walk) { launchEach(walk, args); }

struct Section {
  double energy, total, elastic, absorbed;
};

__global__ void lookup(int count, int nuclides, int points, In<double> densities, In<Section> table, Out<double> results) {
  int i = globalX();
  if (i >= count) return;
  Lottery random = {i * 0x9e3779b97f4a7c15ull};
  double energy = random.draw(), total = 0, elastic = 0, absorbed = 0;
  for (int n = 0; n < nuclides; n++) {
    const Section* grid = table + n * points;
    int lo = 0, hi = points - 1;
    while (hi - lo > 1) {
      int middle = lo + (hi - lo) / 2;
      if (grid[middle].energy > energy) {
        hi = middle;
      } else {
        lo = middle;
      }
    }
    Section below = grid[lo], above = grid[lo + 1];
    double f = (above.energy - energy) / (above.energy - below.energy);
    total += densities[n] * (above.total - f * (above.total - below.total));
    elastic += densities[n] * (above.elastic - f * (above.elastic - below.elastic));
    absorbed += densities[n] * (above.absorbed - f * (above.absorbed - below.absorbed));
  }
  results[i] = (elastic + absorbed) / total;
}
TWIN(lookup) { launchEach(lookup, args); }

struct Particle {
  float x, y, charge;
};

__global__ void deposit(int n, int side, In<Particle> particles, Out<float> grid) {
  int i = globalX();
  if (i >= n) return;
  Particle p = particles[i];
  int x = p.x, y = p.y;
  float fx = p.x - x, fy = p.y - y;
  atomicAdd(&grid[y * side + x], p.charge * (1 - fx) * (1 - fy));
  atomicAdd(&grid[y * side + x + 1], p.charge * fx * (1 - fy));
  atomicAdd(&grid[(y + 1) * side + x], p.charge * (1 - fx) * fy);
  atomicAdd(&grid[(y + 1) * side + x + 1], p.charge * fx * fy);
}
TWIN(deposit) {
  int side = args[1];
  clearWords(args[3], side * side);
  launchEach(deposit, args);
}

// ordinary_records.go

__global__ void kmeans(int n, int features, int clusters, In<float> points, In<float> centres, Out<int> nearest) {
  int i = globalX();
  if (i >= n) return;
  int best = 0;
  float least = 1e30f;
  for (int c = 0; c < clusters; c++) {
    float distance = 0;
    for (int f = 0; f < features; f++) {
      float d = points[f * n + i] - centres[c * features + f];
      distance += d * d;
    }
    if (distance < least) best = c, least = distance;
  }
  nearest[i] = best;
}
TWIN(kmeans) { launchEach(kmeans, args); }

__global__ void bfs(int n, In<int> frontier, In<int> starts, In<int> edges, Out<int> seen, Out<int> next, Out<int> count) {
  int i = globalX();
  if (i >= n) return;
  int node = frontier[i];
  for (int k = starts[node], end = starts[node + 1]; k < end; k++) {
    int neighbour = edges[k];
    if (atomicCAS(&seen[neighbour], 0, 1) == 0) next[atomicAdd(count, 1)] = neighbour;
  }
}
TWIN(bfs) {
  clearWords(args[4], args[7]);
  clearWords(args[6], 1);
  launchEach(bfs, args);
}

__global__ void filter(int n, float lo, float hi, In<float> values, Out<int> rows, Out<int> count) {
  int i = globalX();
  if (i >= n) return;
  float v = values[i];
  if (v >= lo && v < hi) rows[atomicAdd(count, 1)] = i;
}
TWIN(filter) {
  clearWords(args[5], 1);
  launchEach(filter, args);
}

// CUDA's compare-and-swap gives the old value, so this needs no load after it.
__global__ void insert(int n, unsigned slots, In<unsigned> keys, Out<unsigned> table, Out<unsigned> counts) {
  int i = globalX();
  if (i >= n) return;
  unsigned key = keys[i];
  for (unsigned slot = key * 2654435761u % slots;; slot = (slot + 1) % slots) {
    unsigned old = atomicCAS(&table[slot], 0, key);
    if (old == 0 || old == key) {
      atomicAdd(&counts[slot], 1);
      return;
    }
  }
}
TWIN(insert) {
  clearWords(args[3], args[1]);
  clearWords(args[4], args[1]);
  launchEach(insert, args);
}

__device__ inline unsigned rotateLeft(unsigned x, int n) { return x << n | x >> (32 - n); }
__device__ inline unsigned scramble(unsigned k) { return rotateLeft(k * 0xcc9e2d51, 15) * 0x1b873593; }

// A key of any length may start at any byte, so its words cannot be loaded through a cast.
__global__ void murmur(int n, int length, In<unsigned char> text, Out<unsigned> hashes) {
  int i = globalX();
  if (i >= n) return;
  const unsigned char* key = text + i * length;
  unsigned h = 0, tail = 0;
  int left = length;
  for (; left >= 4; left -= 4, key += 4) {
    unsigned word;
    memcpy(&word, key, 4);
    h = rotateLeft(h ^ scramble(word), 13) * 5 + 0xe6546b64;
  }
  for (int k = 0; k < left; k++) tail |= (unsigned)key[k] << (8 * k);
  h ^= scramble(tail) ^ length;
  h = (h ^ h >> 16) * 0x85ebca6b;
  h = (h ^ h >> 13) * 0xc2b2ae35;
  hashes[i] = h ^ h >> 16;
}
TWIN(murmur) { launchEach(murmur, args); }

const int longestQuery = 32;

__global__ void distance(int n, int length, int queryLength, In<unsigned char> query, In<unsigned char> words, Out<int> distances) {
  int i = globalX();
  if (i >= n) return;
  int row[longestQuery + 1];
  for (int j = 0; j <= queryLength; j++) row[j] = j;
  for (int k = 0; k < length; k++) {
    unsigned char letter = words[i * length + k];
    int diagonal = row[0];
    row[0] = k + 1;
    for (int j = 0; j < queryLength; j++) {
      int best = min(diagonal + (letter != query[j]), min(row[j] + 1, row[j + 1] + 1));
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
  }
  distances[i] = row[queryLength];
}
TWIN(distance) { launchEach(distance, args); }

// ordinary_groups.go

const int groupThreads = 256;

__global__ void pathfinder(int cols, int steps, In<int> wall, In<int> src, Out<int> dst) {
  __shared__ int costs[groupThreads];
  int own = threadIdx.x, x = blockIdx.x * (groupThreads - 2 * steps) - steps + own;
  bool inside = x >= 0 && x < cols;
  int cost = inside ? src[x] : 0x7fffffff;
  for (int step = 0; step < steps; step++) {
    costs[own] = cost;
    __syncthreads();
    if (inside && own > step && own < groupThreads - 1 - step) cost = min(min(costs[own - 1], cost), costs[own + 1]) + wall[step * cols + x];
    __syncthreads();
  }
  if (inside && own >= steps && own < groupThreads - steps) dst[x] = cost;
}
TWIN(pathfinder) {
  int steps = args[1];
  launch(pathfinder, blocks(args[0], groupThreads - 2 * steps), groupThreads, args);
}

const int block = 16;

__global__ void lud(int n, In<float> src, Out<float> dst) {
  __shared__ float top[block][block], left[block][block];
  int x = threadIdx.x, y = threadIdx.y, row = block + blockIdx.y * block + y, col = block + blockIdx.x * block + x;
  top[y][x] = src[y * n + col];
  left[y][x] = src[row * n + x];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < block; k++) sum += left[y][k] * top[k][x];
  dst[row * n + col] = src[row * n + col] - sum;
}
TWIN(lud) {
  int n = args[0];
  launch(lud, dim3(n / block - 1, n / block - 1), dim3(block, block), args);
}

struct Atom {
  double x, y, z, q;
};

const int atomsInBox = 100, boxesAround = 27;

__global__ void lava(double alpha, In<int> around, In<Atom> atoms, Out<Atom> forces) {
  __shared__ Atom others[atomsInBox];
  int box = blockIdx.x, i = threadIdx.x;
  Atom own = {}, sum = {};
  if (i < atomsInBox) own = atoms[box * atomsInBox + i];
  for (int k = 0; k < boxesAround; k++) {
    if (i < atomsInBox) others[i] = atoms[around[box * boxesAround + k] * atomsInBox + i];
    __syncthreads();
    if (i < atomsInBox) {
      for (int j = 0; j < atomsInBox; j++) {
        Atom other = others[j];
        double dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
        double potential = other.q * exp(-alpha * (dx * dx + dy * dy + dz * dz));
        sum.x += 2 * potential * dx;
        sum.y += 2 * potential * dy;
        sum.z += 2 * potential * dz;
        sum.q += potential;
      }
    }
    __syncthreads();
  }
  if (i < atomsInBox) forces[box * atomsInBox + i] = sum;
}
TWIN(lava) { launch(lava, (int)args[0], 128, args + 1); }

const int runLength = 2 * groupThreads;

__global__ void bitonic(In<unsigned> src, Out<unsigned> dst) {
  __shared__ unsigned keys[runLength];
  int i = threadIdx.x, first = blockIdx.x * runLength;
  keys[i] = src[first + i];
  keys[i + groupThreads] = src[first + i + groupThreads];
  for (int size = 2; size <= runLength; size *= 2) {
    bool ascending = (i & (size / 2)) == 0;
    for (int stride = size / 2; stride > 0; stride /= 2) {
      __syncthreads();
      int at = 2 * i - (i & (stride - 1));
      unsigned a = keys[at], b = keys[at + stride];
      if ((a > b) == ascending) keys[at] = b, keys[at + stride] = a;
    }
  }
  __syncthreads();
  dst[first + i] = keys[i];
  dst[first + i + groupThreads] = keys[i + groupThreads];
}
TWIN(bitonic) { launch(bitonic, (int)args[0], groupThreads, args + 1); }

// ordinary_further.go

const int directions = 9;

__global__ void lattice(int width, int height, float omega, In<float> src, Out<float> dst) {
  const int latticeX[directions] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, latticeY[directions] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  const float weights[directions] = {4.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};
  int atX = globalX(), atY = globalY();
  if (atX >= width || atY >= height) return;
  float f[directions], density = 0, u = 0, v = 0;
  for (int d = 0; d < directions; d++) {
    int x = (atX - latticeX[d] + width) % width, y = (atY - latticeY[d] + height) % height;
    f[d] = src[(d * height + y) * width + x];
    density += f[d];
    u += latticeX[d] * f[d];
    v += latticeY[d] * f[d];
  }
  u /= density;
  v /= density;
  for (int d = 0; d < directions; d++) {
    float along = latticeX[d] * u + latticeY[d] * v;
    float balance = weights[d] * density * (1 + 3 * along + 4.5f * along * along - 1.5f * (u * u + v * v));
    dst[(d * height + atY) * width + atX] = f[d] + omega * (balance - f[d]);
  }
}
TWIN(lattice) { launchGrid(lattice, args); }

const int readLength = 64;

__global__ void align(int gap, In<unsigned char> first, In<unsigned char> second, Out<int> scores) {
  __shared__ int table[readLength + 1][readLength + 1];
  int pair = blockIdx.x, row = threadIdx.x + 1;
  const unsigned char *a = first + pair * readLength, *b = second + pair * readLength;
  table[row][0] = table[0][row] = -gap * row;
  if (row == 1) table[0][0] = 0;
  __syncthreads();
  for (int diagonal = 2; diagonal <= 2 * readLength; diagonal++) {
    int col = diagonal - row;
    if (col >= 1 && col <= readLength) {
      int match = a[row - 1] == b[col - 1] ? 2 : -1;
      table[row][col] = max(table[row - 1][col - 1] + match, max(table[row - 1][col] - gap, table[row][col - 1] - gap));
    }
    __syncthreads();
  }
  if (row == readLength) scores[pair] = table[readLength][readLength];
}
TWIN(align) { launch(align, (int)args[0], readLength, args + 1); }

struct Location {
  double latitude, longitude;
};

__global__ void haversine(int n, double latitude, double longitude, In<Location> places, Out<double> distances) {
  const double radians = 3.14159265358979323846 / 180, earth = 6371;
  int i = globalX();
  if (i >= n) return;
  Location p = places[i];
  double north = sin((p.latitude - latitude) * radians / 2), east = sin((p.longitude - longitude) * radians / 2);
  double h = north * north + cos(latitude * radians) * cos(p.latitude * radians) * east * east;
  distances[i] = 2 * earth * asin(sqrt(h));
}
TWIN(haversine) { launchEach(haversine, args); }

__global__ void median(int width, int height, In<unsigned char> src, Out<unsigned char> dst) {
  int atX = globalX(), atY = globalY();
  if (atX >= width || atY >= height) return;
  unsigned char window[9];
  for (int k = 0; k < 9; k++) {
    int x = min(max(atX + k % 3 - 1, 0), width - 1), y = min(max(atY + k / 3 - 1, 0), height - 1), j = k;
    unsigned char v = src[y * width + x];
    for (; j > 0 && window[j - 1] > v; j--) window[j] = window[j - 1];
    window[j] = v;
  }
  dst[atY * width + atX] = window[4];
}
TWIN(median) { launchGrid(median, args); }

__global__ void floyd(int n, int via, In<int> lengths, Out<int> shorter, Out<int> through) {
  int x = globalX(), y = globalY();
  if (x >= n || y >= n) return;
  int cell = y * n + x, best = lengths[cell], detour = lengths[y * n + via] + lengths[via * n + x];
  if (detour < best) best = detour, through[cell] = via;
  shorter[cell] = best;
}
TWIN(floyd) { launch(floyd, dim3(blocks(args[0], 32), blocks(args[0], 8)), dim3(32, 8), args); }

// ordinary_untuned.go

__global__ void advect(int width, int height, float step, In<float> u, In<float> v, In<float> dye, Out<float> next) {
  int atX = globalX(), atY = globalY();
  if (atX >= width || atY >= height) return;
  int cell = atY * width + atX;
  float x = fminf(fmaxf(atX - step * u[cell], 0), width - 2), y = fminf(fmaxf(atY - step * v[cell], 0), height - 2);
  int col = x, row = y;
  float right = x - col, down = y - row;
  float above = (1 - right) * dye[row * width + col] + right * dye[row * width + col + 1];
  float below = (1 - right) * dye[(row + 1) * width + col] + right * dye[(row + 1) * width + col + 1];
  next[cell] = (1 - down) * above + down * below;
}
TWIN(advect) { launchGrid(advect, args); }

__global__ void kepler(int n, In<double> means, In<double> eccentricities, Out<double> anomalies) {
  int i = globalX();
  if (i >= n) return;
  double mean = means[i], e = eccentricities[i], angle = mean, sine, cosine;
  for (int k = 0; k < 20; k++) {
    sincos(angle, &sine, &cosine);
    double change = (angle - e * sine - mean) / (1 - e * cosine);
    angle -= change;
    if (fabs(change) < 1e-12) break;
  }
  sincos(angle, &sine, &cosine);
  anomalies[i] = atan2(sqrt(1 - e * e) * sine, cosine - e);
}
TWIN(kepler) { launchEach(kepler, args); }

const int blockSide = 8;

__global__ void cosines(int width, In<float> basis, In<unsigned char> pixels, Out<float> coefficients) {
  __shared__ float block[blockSide][blockSide], rows[blockSide][blockSide];
  int x = threadIdx.x % blockSide, y = threadIdx.x / blockSide, across = width / blockSide;
  int place = (blockIdx.x / across * blockSide + y) * width + blockIdx.x % across * blockSide + x;
  block[y][x] = pixels[place] - 128.f;
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < blockSide; k++) sum += basis[x * blockSide + k] * block[y][k];
  rows[y][x] = sum;
  __syncthreads();
  sum = 0;
  for (int k = 0; k < blockSide; k++) sum += basis[y * blockSide + k] * rows[k][x];
  coefficients[place] = sum;
}
TWIN(cosines) { launch(cosines, (int)args[0], blockSide * blockSide, args + 1); }

__device__ const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

__global__ void encode(int n, In<unsigned char> data, Out<unsigned char> text) {
  int i = globalX();
  if (i >= n) return;
  unsigned word = data[3 * i] << 16 | data[3 * i + 1] << 8 | data[3 * i + 2];
  for (int k = 0; k < 4; k++) text[4 * i + k] = alphabet[word >> (18 - 6 * k) & 63];
}
TWIN(encode) { launchEach(encode, args); }

__global__ void density(int n, int side, In<int> starts, In<float2> droplets, Out<float> densities) {
  int i = globalX();
  if (i >= n) return;
  float2 p = droplets[i];
  float sum = 0;
  for (int y = max((int)p.y - 1, 0); y <= min((int)p.y + 1, side - 1); y++) {
    for (int x = max((int)p.x - 1, 0); x <= min((int)p.x + 1, side - 1); x++) {
      for (int k = starts[y * side + x]; k < starts[y * side + x + 1]; k++) {
        float2 q = droplets[k];
        float rest = 1 - (p.x - q.x) * (p.x - q.x) - (p.y - q.y) * (p.y - q.y);
        if (rest > 0) sum += rest * rest * rest;
      }
    }
  }
  densities[i] = sum;
}
TWIN(density) { launchEach(density, args); }

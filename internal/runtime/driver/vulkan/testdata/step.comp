// The kernel of package drivertest.
#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 64) in;

layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
layout(buffer_reference, buffer_reference_align = 8) buffer Long { uint64_t value; };
layout(push_constant) uniform Arguments {
	uint64_t gate, report;
	uint launch, program;
	uint64_t extent[3];
	uint base[3];
	uint64_t data, count;
#ifdef SPILLS
	uint64_t spill;
#else
	uint k, rounds;
#endif
};

void main() {
	if (Word(gate).value != 0) return;
	uint64_t x = uint64_t(gl_WorkGroupID.x + base[0]) * 64 + gl_LocalInvocationID.x;
	if (x >= extent[0]) return;
	uint64_t i = (uint64_t(gl_WorkGroupID.z + base[2]) * extent[1] + gl_WorkGroupID.y + base[1]) * extent[0] + x;
	if (i >= count) {
		if (atomicCompSwap(Word(gate).value, 0, launch) == 0) {
			Word(report + 16).value = 1;
			Word(report + 20).value = program;
			Long(report + 24).value = i;
			Long(report + 32).value = count;
		}
		return;
	}
#ifdef SPILLS
	uint k = Word(spill + 8184).value, rounds = Word(spill + 8188).value;
#endif
	uint v = Word(data + 4 * i).value;
	for (uint r = 0; r < rounds; r++) v = v * 3 + k + uint(i);
	Word(data + 4 * i).value = v;
}

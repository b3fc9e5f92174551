// Runs the kernels of a file of OpenCL C on PoCL.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include "job.h"

static void check(cl_int status, const char *what) {
	if (status != CL_SUCCESS) fail(what, "OpenCL reports an error");
}

static cl_device_id find_device(void) {
	cl_platform_id platforms[8];
	cl_uint count = 0;
	check(clGetPlatformIDs(8, platforms, &count), "listing platforms");
	for (cl_uint i = 0; i < count && i < 8; i++) {
		char name[256] = "";
		cl_device_id device;
		clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, 0);
		if (strstr(name, "Portable") && clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, 0) == CL_SUCCESS) return device;
	}
	fail("PoCL", "no device");
}

static cl_program build(cl_context context, cl_device_id device, const char *path) {
	static char text[1 << 16] = "#pragma OPENCL FP_CONTRACT OFF\n", log[1 << 16];
	const char *source = text;
	FILE *file = fopen(path, "r");
	if (!file || !fread(text + strlen(text), 1, sizeof text - 64, file)) fail(path, "cannot be read");
	cl_program program = clCreateProgramWithSource(context, 1, &source, 0, 0);
	if (clBuildProgram(program, 1, &device, "-cl-std=CL3.0", 0, 0) != CL_SUCCESS) {
		clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, 0);
		fail(path, log);
	}
	return program;
}

int main(int argc, char **argv) {
	cl_device_id device = find_device();
	cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
	cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, 0, 0);
	cl_program program = build(context, device, argv[1]);
	for (struct job j; read_job(&j); write_buffers(&j)) {
		cl_kernel kernel = clCreateKernel(program, j.kernel, 0);
		cl_mem buffers[MAX_ARGUMENTS] = {0};
		for (int i = 0; i < j.count; i++) {
			struct argument *a = &j.arguments[i];
			if (is(a, "buffer")) {
				buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, a->size, a->data, 0);
				check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), j.kernel);
			} else {
				check(clSetKernelArg(kernel, i, a->size, is(a, "local") ? 0 : a->data), j.kernel);
			}
		}
		check(clEnqueueNDRangeKernel(queue, kernel, 3, 0, j.grid, j.group, 0, 0, 0), j.kernel);
		for (int i = 0; i < j.count; i++)
			if (buffers[i]) check(clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, j.arguments[i].size, j.arguments[i].data, 0, 0, 0), j.kernel);
	}
}

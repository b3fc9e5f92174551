// The same twins, as the peers of Kiln on Vulkan. peers.go says how they are built.
#include "ordinary_library.cu"

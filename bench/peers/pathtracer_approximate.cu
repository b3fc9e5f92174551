// The same twin, as the peer of Kiln on Vulkan. peers.go says how it is built.
#include "pathtracer.cu"

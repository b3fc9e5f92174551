// Code generated from Khronos's vk.xml by gen. DO NOT EDIT.

package vk

import (
	"runtime"
	"structs"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// Commands holds the addresses of Vulkan's functions.
type Commands struct {
	vkCreateInstance                                  uintptr
	vkDestroyInstance                                 uintptr
	vkEnumerateInstanceExtensionProperties            uintptr
	vkEnumeratePhysicalDevices                        uintptr
	vkCreateDebugUtilsMessengerEXT                    uintptr
	vkDestroyDebugUtilsMessengerEXT                   uintptr
	vkGetPhysicalDeviceProperties                     uintptr
	vkGetPhysicalDeviceProperties2                    uintptr
	vkGetPhysicalDeviceFeatures2                      uintptr
	vkGetPhysicalDeviceMemoryProperties               uintptr
	vkGetPhysicalDeviceQueueFamilyProperties          uintptr
	vkEnumerateDeviceExtensionProperties              uintptr
	vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR uintptr
	vkCreateDevice                                    uintptr
	vkDestroyDevice                                   uintptr
	vkDeviceWaitIdle                                  uintptr
	vkGetDeviceQueue                                  uintptr
	vkQueueSubmit                                     uintptr
	vkCreateBuffer                                    uintptr
	vkDestroyBuffer                                   uintptr
	vkGetBufferMemoryRequirements                     uintptr
	vkBindBufferMemory                                uintptr
	vkGetBufferDeviceAddress                          uintptr
	vkAllocateMemory                                  uintptr
	vkFreeMemory                                      uintptr
	vkMapMemory                                       uintptr
	vkGetMemoryHostPointerPropertiesEXT               uintptr
	vkCreateShaderModule                              uintptr
	vkDestroyShaderModule                             uintptr
	vkCreatePipelineLayout                            uintptr
	vkDestroyPipelineLayout                           uintptr
	vkCreateComputePipelines                          uintptr
	vkDestroyPipeline                                 uintptr
	vkCreatePipelineCache                             uintptr
	vkDestroyPipelineCache                            uintptr
	vkGetPipelineCacheData                            uintptr
	vkCreateDescriptorSetLayout                       uintptr
	vkDestroyDescriptorSetLayout                      uintptr
	vkCreateDescriptorPool                            uintptr
	vkDestroyDescriptorPool                           uintptr
	vkAllocateDescriptorSets                          uintptr
	vkUpdateDescriptorSets                            uintptr
	vkCmdBindDescriptorSets                           uintptr
	vkCreateCommandPool                               uintptr
	vkDestroyCommandPool                              uintptr
	vkAllocateCommandBuffers                          uintptr
	vkBeginCommandBuffer                              uintptr
	vkEndCommandBuffer                                uintptr
	vkCmdBindPipeline                                 uintptr
	vkCmdPushConstants                                uintptr
	vkCmdDispatch                                     uintptr
	vkCmdCopyBuffer                                   uintptr
	vkCmdFillBuffer                                   uintptr
	vkCmdPipelineBarrier                              uintptr
	vkCmdExecuteCommands                              uintptr
	vkCreateSemaphore                                 uintptr
	vkDestroySemaphore                                uintptr
	vkGetSemaphoreCounterValue                        uintptr
	vkWaitSemaphores                                  uintptr
	vkCreateQueryPool                                 uintptr
	vkDestroyQueryPool                                uintptr
	vkCmdResetQueryPool                               uintptr
	vkCmdWriteTimestamp                               uintptr
	vkGetQueryPoolResults                             uintptr
}

// Resolve asks find for each function.
func Resolve(find func(name string) uintptr) *Commands {
	return &Commands{
		vkCreateInstance:                                  find("vkCreateInstance"),
		vkDestroyInstance:                                 find("vkDestroyInstance"),
		vkEnumerateInstanceExtensionProperties:            find("vkEnumerateInstanceExtensionProperties"),
		vkEnumeratePhysicalDevices:                        find("vkEnumeratePhysicalDevices"),
		vkCreateDebugUtilsMessengerEXT:                    find("vkCreateDebugUtilsMessengerEXT"),
		vkDestroyDebugUtilsMessengerEXT:                   find("vkDestroyDebugUtilsMessengerEXT"),
		vkGetPhysicalDeviceProperties:                     find("vkGetPhysicalDeviceProperties"),
		vkGetPhysicalDeviceProperties2:                    find("vkGetPhysicalDeviceProperties2"),
		vkGetPhysicalDeviceFeatures2:                      find("vkGetPhysicalDeviceFeatures2"),
		vkGetPhysicalDeviceMemoryProperties:               find("vkGetPhysicalDeviceMemoryProperties"),
		vkGetPhysicalDeviceQueueFamilyProperties:          find("vkGetPhysicalDeviceQueueFamilyProperties"),
		vkEnumerateDeviceExtensionProperties:              find("vkEnumerateDeviceExtensionProperties"),
		vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR: find("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"),
		vkCreateDevice:                                    find("vkCreateDevice"),
		vkDestroyDevice:                                   find("vkDestroyDevice"),
		vkDeviceWaitIdle:                                  find("vkDeviceWaitIdle"),
		vkGetDeviceQueue:                                  find("vkGetDeviceQueue"),
		vkQueueSubmit:                                     find("vkQueueSubmit"),
		vkCreateBuffer:                                    find("vkCreateBuffer"),
		vkDestroyBuffer:                                   find("vkDestroyBuffer"),
		vkGetBufferMemoryRequirements:                     find("vkGetBufferMemoryRequirements"),
		vkBindBufferMemory:                                find("vkBindBufferMemory"),
		vkGetBufferDeviceAddress:                          find("vkGetBufferDeviceAddress"),
		vkAllocateMemory:                                  find("vkAllocateMemory"),
		vkFreeMemory:                                      find("vkFreeMemory"),
		vkMapMemory:                                       find("vkMapMemory"),
		vkGetMemoryHostPointerPropertiesEXT:               find("vkGetMemoryHostPointerPropertiesEXT"),
		vkCreateShaderModule:                              find("vkCreateShaderModule"),
		vkDestroyShaderModule:                             find("vkDestroyShaderModule"),
		vkCreatePipelineLayout:                            find("vkCreatePipelineLayout"),
		vkDestroyPipelineLayout:                           find("vkDestroyPipelineLayout"),
		vkCreateComputePipelines:                          find("vkCreateComputePipelines"),
		vkDestroyPipeline:                                 find("vkDestroyPipeline"),
		vkCreatePipelineCache:                             find("vkCreatePipelineCache"),
		vkDestroyPipelineCache:                            find("vkDestroyPipelineCache"),
		vkGetPipelineCacheData:                            find("vkGetPipelineCacheData"),
		vkCreateDescriptorSetLayout:                       find("vkCreateDescriptorSetLayout"),
		vkDestroyDescriptorSetLayout:                      find("vkDestroyDescriptorSetLayout"),
		vkCreateDescriptorPool:                            find("vkCreateDescriptorPool"),
		vkDestroyDescriptorPool:                           find("vkDestroyDescriptorPool"),
		vkAllocateDescriptorSets:                          find("vkAllocateDescriptorSets"),
		vkUpdateDescriptorSets:                            find("vkUpdateDescriptorSets"),
		vkCmdBindDescriptorSets:                           find("vkCmdBindDescriptorSets"),
		vkCreateCommandPool:                               find("vkCreateCommandPool"),
		vkDestroyCommandPool:                              find("vkDestroyCommandPool"),
		vkAllocateCommandBuffers:                          find("vkAllocateCommandBuffers"),
		vkBeginCommandBuffer:                              find("vkBeginCommandBuffer"),
		vkEndCommandBuffer:                                find("vkEndCommandBuffer"),
		vkCmdBindPipeline:                                 find("vkCmdBindPipeline"),
		vkCmdPushConstants:                                find("vkCmdPushConstants"),
		vkCmdDispatch:                                     find("vkCmdDispatch"),
		vkCmdCopyBuffer:                                   find("vkCmdCopyBuffer"),
		vkCmdFillBuffer:                                   find("vkCmdFillBuffer"),
		vkCmdPipelineBarrier:                              find("vkCmdPipelineBarrier"),
		vkCmdExecuteCommands:                              find("vkCmdExecuteCommands"),
		vkCreateSemaphore:                                 find("vkCreateSemaphore"),
		vkDestroySemaphore:                                find("vkDestroySemaphore"),
		vkGetSemaphoreCounterValue:                        find("vkGetSemaphoreCounterValue"),
		vkWaitSemaphores:                                  find("vkWaitSemaphores"),
		vkCreateQueryPool:                                 find("vkCreateQueryPool"),
		vkDestroyQueryPool:                                find("vkDestroyQueryPool"),
		vkCmdResetQueryPool:                               find("vkCmdResetQueryPool"),
		vkCmdWriteTimestamp:                               find("vkCmdWriteTimestamp"),
		vkGetQueryPoolResults:                             find("vkGetQueryPoolResults"),
	}
}

func (c *Commands) CreateInstance(pCreateInfo *InstanceCreateInfo, pInstance *Instance) error {
	result := native.Call32(c.vkCreateInstance, native.AddressOf(unsafe.Pointer(pCreateInfo)), 0, native.AddressOf(unsafe.Pointer(pInstance)))
	runtime.KeepAlive(pCreateInfo)
	runtime.KeepAlive(pInstance)
	return check("vkCreateInstance", Result(result))
}

func (c *Commands) DestroyInstance(instance Instance) {
	native.Call32(c.vkDestroyInstance, uintptr(instance), 0)
}

func (c *Commands) EnumerateInstanceExtensionProperties(pLayerName *byte, pPropertyCount *uint32, pProperties *ExtensionProperties) error {
	result := native.Call32(c.vkEnumerateInstanceExtensionProperties, native.AddressOf(unsafe.Pointer(pLayerName)), native.AddressOf(unsafe.Pointer(pPropertyCount)), native.AddressOf(unsafe.Pointer(pProperties)))
	runtime.KeepAlive(pLayerName)
	runtime.KeepAlive(pPropertyCount)
	runtime.KeepAlive(pProperties)
	return check("vkEnumerateInstanceExtensionProperties", Result(result))
}

func (c *Commands) EnumeratePhysicalDevices(instance Instance, pPhysicalDeviceCount *uint32, pPhysicalDevices *PhysicalDevice) error {
	result := native.Call32(c.vkEnumeratePhysicalDevices, uintptr(instance), native.AddressOf(unsafe.Pointer(pPhysicalDeviceCount)), native.AddressOf(unsafe.Pointer(pPhysicalDevices)))
	runtime.KeepAlive(pPhysicalDeviceCount)
	runtime.KeepAlive(pPhysicalDevices)
	return check("vkEnumeratePhysicalDevices", Result(result))
}

func (c *Commands) CreateDebugUtilsMessengerEXT(instance Instance, pCreateInfo *DebugUtilsMessengerCreateInfoEXT, pMessenger *DebugUtilsMessengerEXT) error {
	result := native.Call32(c.vkCreateDebugUtilsMessengerEXT, uintptr(instance), native.AddressOf(unsafe.Pointer(pCreateInfo)), 0, native.AddressOf(unsafe.Pointer(pMessenger)))
	runtime.KeepAlive(pCreateInfo)
	runtime.KeepAlive(pMessenger)
	return check("vkCreateDebugUtilsMessengerEXT", Result(result))
}

func (c *Commands) DestroyDebugUtilsMessengerEXT(instance Instance, messenger DebugUtilsMessengerEXT) {
	native.Call32(c.vkDestroyDebugUtilsMessengerEXT, uintptr(instance), uintptr(messenger), 0)
}

func (c *Commands) GetPhysicalDeviceProperties(physicalDevice PhysicalDevice, pProperties *PhysicalDeviceProperties) {
	native.Call32(c.vkGetPhysicalDeviceProperties, uintptr(physicalDevice), native.AddressOf(unsafe.Pointer(pProperties)))
	runtime.KeepAlive(pProperties)
}

func (c *Commands) GetPhysicalDeviceProperties2(physicalDevice PhysicalDevice, pProperties *PhysicalDeviceProperties2) {
	native.Call32(c.vkGetPhysicalDeviceProperties2, uintptr(physicalDevice), native.AddressOf(unsafe.Pointer(pProperties)))
	runtime.KeepAlive(pProperties)
}

func (c *Commands) GetPhysicalDeviceFeatures2(physicalDevice PhysicalDevice, pFeatures *PhysicalDeviceFeatures2) {
	native.Call32(c.vkGetPhysicalDeviceFeatures2, uintptr(physicalDevice), native.AddressOf(unsafe.Pointer(pFeatures)))
	runtime.KeepAlive(pFeatures)
}

func (c *Commands) GetPhysicalDeviceMemoryProperties(physicalDevice PhysicalDevice, pMemoryProperties *PhysicalDeviceMemoryProperties) {
	native.Call32(c.vkGetPhysicalDeviceMemoryProperties, uintptr(physicalDevice), native.AddressOf(unsafe.Pointer(pMemoryProperties)))
	runtime.KeepAlive(pMemoryProperties)
}

func (c *Commands) GetPhysicalDeviceQueueFamilyProperties(physicalDevice PhysicalDevice, pQueueFamilyPropertyCount *uint32, pQueueFamilyProperties *QueueFamilyProperties) {
	native.Call32(c.vkGetPhysicalDeviceQueueFamilyProperties, uintptr(physicalDevice), native.AddressOf(unsafe.Pointer(pQueueFamilyPropertyCount)), native.AddressOf(unsafe.Pointer(pQueueFamilyProperties)))
	runtime.KeepAlive(pQueueFamilyPropertyCount)
	runtime.KeepAlive(pQueueFamilyProperties)
}

func (c *Commands) EnumerateDeviceExtensionProperties(physicalDevice PhysicalDevice, pLayerName *byte, pPropertyCount *uint32, pProperties *ExtensionProperties) error {
	result := native.Call32(c.vkEnumerateDeviceExtensionProperties, uintptr(physicalDevice), native.AddressOf(unsafe.Pointer(pLayerName)), native.AddressOf(unsafe.Pointer(pPropertyCount)), native.AddressOf(unsafe.Pointer(pProperties)))
	runtime.KeepAlive(pLayerName)
	runtime.KeepAlive(pPropertyCount)
	runtime.KeepAlive(pProperties)
	return check("vkEnumerateDeviceExtensionProperties", Result(result))
}

func (c *Commands) GetPhysicalDeviceCooperativeMatrixPropertiesKHR(physicalDevice PhysicalDevice, pPropertyCount *uint32, pProperties *CooperativeMatrixPropertiesKHR) error {
	result := native.Call32(c.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, uintptr(physicalDevice), native.AddressOf(unsafe.Pointer(pPropertyCount)), native.AddressOf(unsafe.Pointer(pProperties)))
	runtime.KeepAlive(pPropertyCount)
	runtime.KeepAlive(pProperties)
	return check("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR", Result(result))
}

func (c *Commands) CreateDevice(physicalDevice PhysicalDevice, pCreateInfo *DeviceCreateInfo, pDevice *Device) error {
	result := native.Call32(c.vkCreateDevice, uintptr(physicalDevice), native.AddressOf(unsafe.Pointer(pCreateInfo)), 0, native.AddressOf(unsafe.Pointer(pDevice)))
	runtime.KeepAlive(pCreateInfo)
	runtime.KeepAlive(pDevice)
	return check("vkCreateDevice", Result(result))
}

func (c *Commands) DestroyDevice(device Device) {
	native.Call32(c.vkDestroyDevice, uintptr(device), 0)
}

func (c *Commands) DeviceWaitIdle(device Device) error {
	result := native.Call32(c.vkDeviceWaitIdle, uintptr(device))
	return check("vkDeviceWaitIdle", Result(result))
}

func (c *Commands) GetDeviceQueue(device Device, queueFamilyIndex uint32, queueIndex uint32, pQueue *Queue) {
	native.Call32(c.vkGetDeviceQueue, uintptr(device), uintptr(queueFamilyIndex), uintptr(queueIndex), native.AddressOf(unsafe.Pointer(pQueue)))
	runtime.KeepAlive(pQueue)
}

func (c *Commands) QueueSubmit(queue Queue, submitCount uint32, pSubmits *SubmitInfo, fence Fence) error {
	result := native.Call32(c.vkQueueSubmit, uintptr(queue), uintptr(submitCount), native.AddressOf(unsafe.Pointer(pSubmits)), uintptr(fence))
	runtime.KeepAlive(pSubmits)
	return check("vkQueueSubmit", Result(result))
}

func (c *Commands) CreateBuffer(device Device, pCreateInfo *BufferCreateInfo, pBuffer *Buffer) error {
	result := native.Call32(c.vkCreateBuffer, uintptr(device), native.AddressOf(unsafe.Pointer(pCreateInfo)), 0, native.AddressOf(unsafe.Pointer(pBuffer)))
	runtime.KeepAlive(pCreateInfo)
	runtime.KeepAlive(pBuffer)
	return check("vkCreateBuffer", Result(result))
}

func (c *Commands) DestroyBuffer(device Device, buffer Buffer) {
	native.Call32(c.vkDestroyBuffer, uintptr(device), uintptr(buffer), 0)
}

func (c *Commands) GetBufferMemoryRequirements(device Device, buffer Buffer, pMemoryRequirements *MemoryRequirements) {
	native.Call32(c.vkGetBufferMemoryRequirements, uintptr(device), uintptr(buffer), native.AddressOf(unsafe.Pointer(pMemoryRequirements)))
	runtime.KeepAlive(pMemoryRequirements)
}

func (c *Commands) BindBufferMemory(device Device, buffer Buffer, memory DeviceMemory, memoryOffset uint64) error {
	result := native.Call32(c.vkBindBufferMemory, uintptr(device), uintptr(buffer), uintptr(memory), uintptr(memoryOffset))
	return check("vkBindBufferMemory", Result(result))
}

func (c *Commands) GetBufferDeviceAddress(device Device, pInfo *BufferDeviceAddressInfo) uint64 {
	result := native.Call(c.vkGetBufferDeviceAddress, uintptr(device), native.AddressOf(unsafe.Pointer(pInfo)))
	runtime.KeepAlive(pInfo)
	return uint64(result)
}

func (c *Commands) AllocateMemory(device Device, pAllocateInfo *MemoryAllocateInfo, pMemory *DeviceMemory) error {
	result := native.Call32(c.vkAllocateMemory, uintptr(device), native.AddressOf(unsafe.Pointer(pAllocateInfo)), 0, native.AddressOf(unsafe.Pointer(pMemory)))
	runtime.KeepAlive(pAllocateInfo)
	runtime.KeepAlive(pMemory)
	return check("vkAllocateMemory", Result(result))
}

func (c *Commands) FreeMemory(device Device, memory DeviceMemory) {
	native.Call32(c.vkFreeMemory, uintptr(device), uintptr(memory), 0)
}

func (c *Commands) MapMemory(device Device, memory DeviceMemory, offset uint64, size uint64, flags MemoryMapFlags, ppData *unsafe.Pointer) error {
	result := native.Call32(c.vkMapMemory, uintptr(device), uintptr(memory), uintptr(offset), uintptr(size), uintptr(flags), native.AddressOf(unsafe.Pointer(ppData)))
	runtime.KeepAlive(ppData)
	return check("vkMapMemory", Result(result))
}

func (c *Commands) GetMemoryHostPointerPropertiesEXT(device Device, handleType ExternalMemoryHandleTypeFlags, pHostPointer uintptr, pMemoryHostPointerProperties *MemoryHostPointerPropertiesEXT) error {
	result := native.Call32(c.vkGetMemoryHostPointerPropertiesEXT, uintptr(device), uintptr(handleType), uintptr(pHostPointer), native.AddressOf(unsafe.Pointer(pMemoryHostPointerProperties)))
	runtime.KeepAlive(pMemoryHostPointerProperties)
	return check("vkGetMemoryHostPointerPropertiesEXT", Result(result))
}

func (c *Commands) CreateShaderModule(device Device, pCreateInfo *ShaderModuleCreateInfo, pShaderModule *ShaderModule) error {
	result := native.Call32(c.vkCreateShaderModule, uintptr(device), native.AddressOf(unsafe.Pointer(pCreateInfo)), 0, native.AddressOf(unsafe.Pointer(pShaderModule)))
	runtime.KeepAlive(pCreateInfo)
	runtime.KeepAlive(pShaderModule)
	return check("vkCreateShaderModule", Result(result))
}

func (c *Commands) DestroyShaderModule(device Device, shaderModule ShaderModule) {
	native.Call32(c.vkDestroyShaderModule, uintptr(device), uintptr(shaderModule), 0)
}

func (c *Commands) CreatePipelineLayout(device Device, pCreateInfo *PipelineLayoutCreateInfo, pPipelineLayout *PipelineLayout) error {
	result := native.Call32(c.vkCreatePipelineLayout, uintptr(device), native.AddressOf(unsafe.Pointer(pCreateInfo)), 0, native.AddressOf(unsafe.Pointer(pPipelineLayout)))
	runtime.KeepAlive(pCreateInfo)
	runtime.KeepAlive(pPipelineLayout)
	return check("vkCreatePipelineLayout", Result(result))
}

func (c *Commands) DestroyPipelineLayout(device Device, pipelineLayout PipelineLayout) {
	native.Call32(c.vkDestroyPipelineLayout, uintptr(device), uintptr(pipelineLayout), 0)
}

func (c *Commands) CreateComputePipelines(device Device, pipelineCache PipelineCache, createInfoCount uint32, pCreateInfos *ComputePipelineCreateInfo, pPipelines *Pipeline) error {
	result := native.Call32(c.vkCreateComputePipelines, uintptr(device), uintptr(pipelineCache), uintptr(createInfoCount), native.AddressOf(unsafe.Pointer(pCreateInfos)), 0, native.AddressOf(unsafe.Pointer(pPipelines)))
	runtime.KeepAlive(pCreateInfos)
	runtime.KeepAlive(pPipelines)
	return check("vkCreateComputePipelines", Result(result))
}

func (c *Commands) DestroyPipeline(device Device, pipeline Pipeline) {
	native.Call32(c.vkDestroyPipeline, uintptr(device), uintptr(pipeline), 0)
}

func (c *Commands) CreatePipelineCache(device Device, pCreateInfo *PipelineCacheCreateInfo, pPipelineCache *PipelineCache) error {
	result := native.Call32(c.vkCreatePipelineCache, uintptr(device), native.AddressOf(unsafe.Pointer(pCreateInfo)), 0, native.AddressOf(unsafe.Pointer(pPipelineCache)))
	runtime.KeepAlive(pCreateInfo)
	runtime.KeepAlive(pPipelineCache)
	return check("vkCreatePipelineCache", Result(result))
}

func (c *Commands) DestroyPipelineCache(device Device, pipelineCache PipelineCache) {
	native.Call32(c.vkDestroyPipelineCache, uintptr(device), uintptr(pipelineCache), 0)
}

func (c *Commands) GetPipelineCacheData(device Device, pipelineCache PipelineCache, pDataSize *uintptr, pData unsafe.Pointer) error {
	result := native.Call32(c.vkGetPipelineCacheData, uintptr(device), uintptr(pipelineCache), native.AddressOf(unsafe.Pointer(pDataSize)), native.AddressOf(pData))
	runtime.KeepAlive(pDataSize)
	runtime.KeepAlive(pData)
	return check("vkGetPipelineCacheData", Result(result))
}

func (c *Commands) CreateDescriptorSetLayout(device Device, pCreateInfo *DescriptorSetLayoutCreateInfo, pSetLayout *DescriptorSetLayout) error {
	result := native.Call32(c.vkCreateDescriptorSetLayout, uintptr(device), native.AddressOf(unsafe.Pointer(pCreateInfo)), 0, native.AddressOf(unsafe.Pointer(pSetLayout)))
	runtime.KeepAlive(pCreateInfo)
	runtime.KeepAlive(pSetLayout)
	return check("vkCreateDescriptorSetLayout", Result(result))
}

func (c *Commands) DestroyDescriptorSetLayout(device Device, descriptorSetLayout DescriptorSetLayout) {
	native.Call32(c.vkDestroyDescriptorSetLayout, uintptr(device), uintptr(descriptorSetLayout), 0)
}

func (c *Commands) CreateDescriptorPool(device Device, pCreateInfo *DescriptorPoolCreateInfo, pDescriptorPool *DescriptorPool) error {
	result := native.Call32(c.vkCreateDescriptorPool, uintptr(device), native.AddressOf(unsafe.Pointer(pCreateInfo)), 0, native.AddressOf(unsafe.Pointer(pDescriptorPool)))
	runtime.KeepAlive(pCreateInfo)
	runtime.KeepAlive(pDescriptorPool)
	return check("vkCreateDescriptorPool", Result(result))
}

func (c *Commands) DestroyDescriptorPool(device Device, descriptorPool DescriptorPool) {
	native.Call32(c.vkDestroyDescriptorPool, uintptr(device), uintptr(descriptorPool), 0)
}

func (c *Commands) AllocateDescriptorSets(device Device, pAllocateInfo *DescriptorSetAllocateInfo, pDescriptorSets *DescriptorSet) error {
	result := native.Call32(c.vkAllocateDescriptorSets, uintptr(device), native.AddressOf(unsafe.Pointer(pAllocateInfo)), native.AddressOf(unsafe.Pointer(pDescriptorSets)))
	runtime.KeepAlive(pAllocateInfo)
	runtime.KeepAlive(pDescriptorSets)
	return check("vkAllocateDescriptorSets", Result(result))
}

func (c *Commands) UpdateDescriptorSets(device Device, descriptorWriteCount uint32, pDescriptorWrites *WriteDescriptorSet, descriptorCopyCount uint32, pDescriptorCopies *CopyDescriptorSet) {
	native.Call32(c.vkUpdateDescriptorSets, uintptr(device), uintptr(descriptorWriteCount), native.AddressOf(unsafe.Pointer(pDescriptorWrites)), uintptr(descriptorCopyCount), native.AddressOf(unsafe.Pointer(pDescriptorCopies)))
	runtime.KeepAlive(pDescriptorWrites)
	runtime.KeepAlive(pDescriptorCopies)
}

func (c *Commands) CmdBindDescriptorSets(commandBuffer CommandBuffer, pipelineBindPoint PipelineBindPoint, layout PipelineLayout, firstSet uint32, descriptorSetCount uint32, pDescriptorSets *DescriptorSet, dynamicOffsetCount uint32, pDynamicOffsets *uint32) {
	native.Call32(c.vkCmdBindDescriptorSets, uintptr(commandBuffer), uintptr(pipelineBindPoint), uintptr(layout), uintptr(firstSet), uintptr(descriptorSetCount), native.AddressOf(unsafe.Pointer(pDescriptorSets)), uintptr(dynamicOffsetCount), native.AddressOf(unsafe.Pointer(pDynamicOffsets)))
	runtime.KeepAlive(pDescriptorSets)
	runtime.KeepAlive(pDynamicOffsets)
}

func (c *Commands) CreateCommandPool(device Device, pCreateInfo *CommandPoolCreateInfo, pCommandPool *CommandPool) error {
	result := native.Call32(c.vkCreateCommandPool, uintptr(device), native.AddressOf(unsafe.Pointer(pCreateInfo)), 0, native.AddressOf(unsafe.Pointer(pCommandPool)))
	runtime.KeepAlive(pCreateInfo)
	runtime.KeepAlive(pCommandPool)
	return check("vkCreateCommandPool", Result(result))
}

func (c *Commands) DestroyCommandPool(device Device, commandPool CommandPool) {
	native.Call32(c.vkDestroyCommandPool, uintptr(device), uintptr(commandPool), 0)
}

func (c *Commands) AllocateCommandBuffers(device Device, pAllocateInfo *CommandBufferAllocateInfo, pCommandBuffers *CommandBuffer) error {
	result := native.Call32(c.vkAllocateCommandBuffers, uintptr(device), native.AddressOf(unsafe.Pointer(pAllocateInfo)), native.AddressOf(unsafe.Pointer(pCommandBuffers)))
	runtime.KeepAlive(pAllocateInfo)
	runtime.KeepAlive(pCommandBuffers)
	return check("vkAllocateCommandBuffers", Result(result))
}

func (c *Commands) BeginCommandBuffer(commandBuffer CommandBuffer, pBeginInfo *CommandBufferBeginInfo) error {
	result := native.Call32(c.vkBeginCommandBuffer, uintptr(commandBuffer), native.AddressOf(unsafe.Pointer(pBeginInfo)))
	runtime.KeepAlive(pBeginInfo)
	return check("vkBeginCommandBuffer", Result(result))
}

func (c *Commands) EndCommandBuffer(commandBuffer CommandBuffer) error {
	result := native.Call32(c.vkEndCommandBuffer, uintptr(commandBuffer))
	return check("vkEndCommandBuffer", Result(result))
}

func (c *Commands) CmdBindPipeline(commandBuffer CommandBuffer, pipelineBindPoint PipelineBindPoint, pipeline Pipeline) {
	native.Call32(c.vkCmdBindPipeline, uintptr(commandBuffer), uintptr(pipelineBindPoint), uintptr(pipeline))
}

func (c *Commands) CmdPushConstants(commandBuffer CommandBuffer, layout PipelineLayout, stageFlags ShaderStageFlags, offset uint32, size uint32, pValues unsafe.Pointer) {
	native.Call32(c.vkCmdPushConstants, uintptr(commandBuffer), uintptr(layout), uintptr(stageFlags), uintptr(offset), uintptr(size), native.AddressOf(pValues))
	runtime.KeepAlive(pValues)
}

func (c *Commands) CmdDispatch(commandBuffer CommandBuffer, groupCountX uint32, groupCountY uint32, groupCountZ uint32) {
	native.Call32(c.vkCmdDispatch, uintptr(commandBuffer), uintptr(groupCountX), uintptr(groupCountY), uintptr(groupCountZ))
}

func (c *Commands) CmdCopyBuffer(commandBuffer CommandBuffer, srcBuffer Buffer, dstBuffer Buffer, regionCount uint32, pRegions *BufferCopy) {
	native.Call32(c.vkCmdCopyBuffer, uintptr(commandBuffer), uintptr(srcBuffer), uintptr(dstBuffer), uintptr(regionCount), native.AddressOf(unsafe.Pointer(pRegions)))
	runtime.KeepAlive(pRegions)
}

func (c *Commands) CmdFillBuffer(commandBuffer CommandBuffer, dstBuffer Buffer, dstOffset uint64, size uint64, data uint32) {
	native.Call32(c.vkCmdFillBuffer, uintptr(commandBuffer), uintptr(dstBuffer), uintptr(dstOffset), uintptr(size), uintptr(data))
}

func (c *Commands) CmdPipelineBarrier(commandBuffer CommandBuffer, srcStageMask PipelineStageFlags, dstStageMask PipelineStageFlags, dependencyFlags DependencyFlags, memoryBarrierCount uint32, pMemoryBarriers *MemoryBarrier, bufferMemoryBarrierCount uint32, pBufferMemoryBarriers *BufferMemoryBarrier, imageMemoryBarrierCount uint32, pImageMemoryBarriers *ImageMemoryBarrier) {
	native.Call32(c.vkCmdPipelineBarrier, uintptr(commandBuffer), uintptr(srcStageMask), uintptr(dstStageMask), uintptr(dependencyFlags), uintptr(memoryBarrierCount), native.AddressOf(unsafe.Pointer(pMemoryBarriers)), uintptr(bufferMemoryBarrierCount), native.AddressOf(unsafe.Pointer(pBufferMemoryBarriers)), uintptr(imageMemoryBarrierCount), native.AddressOf(unsafe.Pointer(pImageMemoryBarriers)))
	runtime.KeepAlive(pMemoryBarriers)
	runtime.KeepAlive(pBufferMemoryBarriers)
	runtime.KeepAlive(pImageMemoryBarriers)
}

func (c *Commands) CmdExecuteCommands(commandBuffer CommandBuffer, commandBufferCount uint32, pCommandBuffers *CommandBuffer) {
	native.Call32(c.vkCmdExecuteCommands, uintptr(commandBuffer), uintptr(commandBufferCount), native.AddressOf(unsafe.Pointer(pCommandBuffers)))
	runtime.KeepAlive(pCommandBuffers)
}

func (c *Commands) CreateSemaphore(device Device, pCreateInfo *SemaphoreCreateInfo, pSemaphore *Semaphore) error {
	result := native.Call32(c.vkCreateSemaphore, uintptr(device), native.AddressOf(unsafe.Pointer(pCreateInfo)), 0, native.AddressOf(unsafe.Pointer(pSemaphore)))
	runtime.KeepAlive(pCreateInfo)
	runtime.KeepAlive(pSemaphore)
	return check("vkCreateSemaphore", Result(result))
}

func (c *Commands) DestroySemaphore(device Device, semaphore Semaphore) {
	native.Call32(c.vkDestroySemaphore, uintptr(device), uintptr(semaphore), 0)
}

func (c *Commands) GetSemaphoreCounterValue(device Device, semaphore Semaphore, pValue *uint64) error {
	result := native.Call32(c.vkGetSemaphoreCounterValue, uintptr(device), uintptr(semaphore), native.AddressOf(unsafe.Pointer(pValue)))
	runtime.KeepAlive(pValue)
	return check("vkGetSemaphoreCounterValue", Result(result))
}

func (c *Commands) WaitSemaphores(device Device, pWaitInfo *SemaphoreWaitInfo, timeout uint64) error {
	result := native.Call32(c.vkWaitSemaphores, uintptr(device), native.AddressOf(unsafe.Pointer(pWaitInfo)), uintptr(timeout))
	runtime.KeepAlive(pWaitInfo)
	return check("vkWaitSemaphores", Result(result))
}

func (c *Commands) CreateQueryPool(device Device, pCreateInfo *QueryPoolCreateInfo, pQueryPool *QueryPool) error {
	result := native.Call32(c.vkCreateQueryPool, uintptr(device), native.AddressOf(unsafe.Pointer(pCreateInfo)), 0, native.AddressOf(unsafe.Pointer(pQueryPool)))
	runtime.KeepAlive(pCreateInfo)
	runtime.KeepAlive(pQueryPool)
	return check("vkCreateQueryPool", Result(result))
}

func (c *Commands) DestroyQueryPool(device Device, queryPool QueryPool) {
	native.Call32(c.vkDestroyQueryPool, uintptr(device), uintptr(queryPool), 0)
}

func (c *Commands) CmdResetQueryPool(commandBuffer CommandBuffer, queryPool QueryPool, firstQuery uint32, queryCount uint32) {
	native.Call32(c.vkCmdResetQueryPool, uintptr(commandBuffer), uintptr(queryPool), uintptr(firstQuery), uintptr(queryCount))
}

func (c *Commands) CmdWriteTimestamp(commandBuffer CommandBuffer, pipelineStage PipelineStageFlags, queryPool QueryPool, query uint32) {
	native.Call32(c.vkCmdWriteTimestamp, uintptr(commandBuffer), uintptr(pipelineStage), uintptr(queryPool), uintptr(query))
}

func (c *Commands) GetQueryPoolResults(device Device, queryPool QueryPool, firstQuery uint32, queryCount uint32, dataSize uintptr, pData unsafe.Pointer, stride uint64, flags QueryResultFlags) error {
	result := native.Call32(c.vkGetQueryPoolResults, uintptr(device), uintptr(queryPool), uintptr(firstQuery), uintptr(queryCount), uintptr(dataSize), native.AddressOf(pData), uintptr(stride), uintptr(flags))
	runtime.KeepAlive(pData)
	return check("vkGetQueryPoolResults", Result(result))
}

var resultNames = map[Result]string{
	Success:                          "VK_SUCCESS",
	NotReady:                         "VK_NOT_READY",
	Timeout:                          "VK_TIMEOUT",
	EventSet:                         "VK_EVENT_SET",
	EventReset:                       "VK_EVENT_RESET",
	Incomplete:                       "VK_INCOMPLETE",
	ErrorOutOfHostMemory:             "VK_ERROR_OUT_OF_HOST_MEMORY",
	ErrorOutOfDeviceMemory:           "VK_ERROR_OUT_OF_DEVICE_MEMORY",
	ErrorInitializationFailed:        "VK_ERROR_INITIALIZATION_FAILED",
	ErrorDeviceLost:                  "VK_ERROR_DEVICE_LOST",
	ErrorMemoryMapFailed:             "VK_ERROR_MEMORY_MAP_FAILED",
	ErrorLayerNotPresent:             "VK_ERROR_LAYER_NOT_PRESENT",
	ErrorExtensionNotPresent:         "VK_ERROR_EXTENSION_NOT_PRESENT",
	ErrorFeatureNotPresent:           "VK_ERROR_FEATURE_NOT_PRESENT",
	ErrorIncompatibleDriver:          "VK_ERROR_INCOMPATIBLE_DRIVER",
	ErrorTooManyObjects:              "VK_ERROR_TOO_MANY_OBJECTS",
	ErrorFormatNotSupported:          "VK_ERROR_FORMAT_NOT_SUPPORTED",
	ErrorFragmentedPool:              "VK_ERROR_FRAGMENTED_POOL",
	ErrorUnknown:                     "VK_ERROR_UNKNOWN",
	ErrorValidationFailed:            "VK_ERROR_VALIDATION_FAILED",
	ErrorOutOfPoolMemory:             "VK_ERROR_OUT_OF_POOL_MEMORY",
	ErrorInvalidExternalHandle:       "VK_ERROR_INVALID_EXTERNAL_HANDLE",
	ErrorInvalidOpaqueCaptureAddress: "VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS",
	ErrorFragmentation:               "VK_ERROR_FRAGMENTATION",
	PipelineCompileRequired:          "VK_PIPELINE_COMPILE_REQUIRED",
	ErrorNotPermitted:                "VK_ERROR_NOT_PERMITTED",
}

type AccessFlags uint32

const (
	AccessIndirectCommandReadBit         AccessFlags = 1 << 0
	AccessIndexReadBit                   AccessFlags = 1 << 1
	AccessVertexAttributeReadBit         AccessFlags = 1 << 2
	AccessUniformReadBit                 AccessFlags = 1 << 3
	AccessInputAttachmentReadBit         AccessFlags = 1 << 4
	AccessShaderReadBit                  AccessFlags = 1 << 5
	AccessShaderWriteBit                 AccessFlags = 1 << 6
	AccessColorAttachmentReadBit         AccessFlags = 1 << 7
	AccessColorAttachmentWriteBit        AccessFlags = 1 << 8
	AccessDepthStencilAttachmentReadBit  AccessFlags = 1 << 9
	AccessDepthStencilAttachmentWriteBit AccessFlags = 1 << 10
	AccessTransferReadBit                AccessFlags = 1 << 11
	AccessTransferWriteBit               AccessFlags = 1 << 12
	AccessHostReadBit                    AccessFlags = 1 << 13
	AccessHostWriteBit                   AccessFlags = 1 << 14
	AccessMemoryReadBit                  AccessFlags = 1 << 15
	AccessMemoryWriteBit                 AccessFlags = 1 << 16
	AccessNone                           AccessFlags = 0
)

type ApplicationInfo struct {
	_                  linked
	SType              StructureType
	Next               unsafe.Pointer
	ApplicationName    *byte
	ApplicationVersion uint32
	EngineName         *byte
	EngineVersion      uint32
	ApiVersion         uint32
}

func (*ApplicationInfo) structureType() StructureType { return 0 }

type Buffer uint64

type BufferCopy struct {
	_         structs.HostLayout
	SrcOffset uint64
	DstOffset uint64
	Size      uint64
}

type BufferCreateFlags uint32

const (
	BufferCreateSparseBindingBit              BufferCreateFlags = 1 << 0
	BufferCreateSparseResidencyBit            BufferCreateFlags = 1 << 1
	BufferCreateSparseAliasedBit              BufferCreateFlags = 1 << 2
	BufferCreateProtectedBit                  BufferCreateFlags = 1 << 3
	BufferCreateDeviceAddressCaptureReplayBit BufferCreateFlags = 1 << 4
)

type BufferCreateInfo struct {
	_                     linked
	SType                 StructureType
	Next                  unsafe.Pointer
	Flags                 BufferCreateFlags
	Size                  uint64
	Usage                 BufferUsageFlags
	SharingMode           SharingMode
	QueueFamilyIndexCount uint32
	QueueFamilyIndices    *uint32
}

func (*BufferCreateInfo) structureType() StructureType { return 12 }

type BufferDeviceAddressInfo struct {
	_      linked
	SType  StructureType
	Next   unsafe.Pointer
	Buffer Buffer
}

func (*BufferDeviceAddressInfo) structureType() StructureType { return 1000244001 }

type BufferMemoryBarrier struct {
	_                   linked
	SType               StructureType
	Next                unsafe.Pointer
	SrcAccessMask       AccessFlags
	DstAccessMask       AccessFlags
	SrcQueueFamilyIndex uint32
	DstQueueFamilyIndex uint32
	Buffer              Buffer
	Offset              uint64
	Size                uint64
}

func (*BufferMemoryBarrier) structureType() StructureType { return 44 }

type BufferUsageFlags uint32

const (
	BufferUsageTransferSrcBit         BufferUsageFlags = 1 << 0
	BufferUsageTransferDstBit         BufferUsageFlags = 1 << 1
	BufferUsageUniformTexelBufferBit  BufferUsageFlags = 1 << 2
	BufferUsageStorageTexelBufferBit  BufferUsageFlags = 1 << 3
	BufferUsageUniformBufferBit       BufferUsageFlags = 1 << 4
	BufferUsageStorageBufferBit       BufferUsageFlags = 1 << 5
	BufferUsageIndexBufferBit         BufferUsageFlags = 1 << 6
	BufferUsageVertexBufferBit        BufferUsageFlags = 1 << 7
	BufferUsageIndirectBufferBit      BufferUsageFlags = 1 << 8
	BufferUsageShaderDeviceAddressBit BufferUsageFlags = 1 << 17
)

type BufferView uint64

type CommandBuffer uintptr

type CommandBufferAllocateInfo struct {
	_                  linked
	SType              StructureType
	Next               unsafe.Pointer
	CommandPool        CommandPool
	Level              CommandBufferLevel
	CommandBufferCount uint32
}

func (*CommandBufferAllocateInfo) structureType() StructureType { return 40 }

type CommandBufferBeginInfo struct {
	_               linked
	SType           StructureType
	Next            unsafe.Pointer
	Flags           CommandBufferUsageFlags
	InheritanceInfo *CommandBufferInheritanceInfo
}

func (*CommandBufferBeginInfo) structureType() StructureType { return 42 }

type CommandBufferInheritanceInfo struct {
	_                    linked
	SType                StructureType
	Next                 unsafe.Pointer
	RenderPass           RenderPass
	Subpass              uint32
	Framebuffer          Framebuffer
	OcclusionQueryEnable Bool
	QueryFlags           QueryControlFlags
	PipelineStatistics   QueryPipelineStatisticFlags
}

func (*CommandBufferInheritanceInfo) structureType() StructureType { return 41 }

type CommandBufferLevel int32

const (
	CommandBufferLevelPrimary   CommandBufferLevel = 0
	CommandBufferLevelSecondary CommandBufferLevel = 1
)

type CommandBufferUsageFlags uint32

const (
	CommandBufferUsageOneTimeSubmitBit      CommandBufferUsageFlags = 1 << 0
	CommandBufferUsageRenderPassContinueBit CommandBufferUsageFlags = 1 << 1
	CommandBufferUsageSimultaneousUseBit    CommandBufferUsageFlags = 1 << 2
)

type CommandPool uint64

type CommandPoolCreateFlags uint32

const (
	CommandPoolCreateTransientBit          CommandPoolCreateFlags = 1 << 0
	CommandPoolCreateResetCommandBufferBit CommandPoolCreateFlags = 1 << 1
	CommandPoolCreateProtectedBit          CommandPoolCreateFlags = 1 << 2
)

type CommandPoolCreateInfo struct {
	_                linked
	SType            StructureType
	Next             unsafe.Pointer
	Flags            CommandPoolCreateFlags
	QueueFamilyIndex uint32
}

func (*CommandPoolCreateInfo) structureType() StructureType { return 39 }

type ComponentTypeKHR int32

const (
	ComponentTypeFloat16KHR ComponentTypeKHR = 0
	ComponentTypeFloat32KHR ComponentTypeKHR = 1
	ComponentTypeFloat64KHR ComponentTypeKHR = 2
	ComponentTypeSint8KHR   ComponentTypeKHR = 3
	ComponentTypeSint16KHR  ComponentTypeKHR = 4
	ComponentTypeSint32KHR  ComponentTypeKHR = 5
	ComponentTypeSint64KHR  ComponentTypeKHR = 6
	ComponentTypeUint8KHR   ComponentTypeKHR = 7
	ComponentTypeUint16KHR  ComponentTypeKHR = 8
	ComponentTypeUint32KHR  ComponentTypeKHR = 9
	ComponentTypeUint64KHR  ComponentTypeKHR = 10
)

type ComputePipelineCreateInfo struct {
	_                  linked
	SType              StructureType
	Next               unsafe.Pointer
	Flags              PipelineCreateFlags
	Stage              PipelineShaderStageCreateInfo
	Layout             PipelineLayout
	BasePipelineHandle Pipeline
	BasePipelineIndex  int32
}

func (*ComputePipelineCreateInfo) structureType() StructureType { return 29 }

type ConformanceVersion struct {
	_        structs.HostLayout
	Major    byte
	Minor    byte
	Subminor byte
	Patch    byte
}

type CooperativeMatrixPropertiesKHR struct {
	_                      linked
	SType                  StructureType
	Next                   unsafe.Pointer
	MSize                  uint32
	NSize                  uint32
	KSize                  uint32
	AType                  ComponentTypeKHR
	BType                  ComponentTypeKHR
	CType                  ComponentTypeKHR
	ResultType             ComponentTypeKHR
	SaturatingAccumulation Bool
	Scope                  ScopeKHR
}

func (*CooperativeMatrixPropertiesKHR) structureType() StructureType { return 1000506001 }

type CopyDescriptorSet struct {
	_               linked
	SType           StructureType
	Next            unsafe.Pointer
	SrcSet          DescriptorSet
	SrcBinding      uint32
	SrcArrayElement uint32
	DstSet          DescriptorSet
	DstBinding      uint32
	DstArrayElement uint32
	DescriptorCount uint32
}

func (*CopyDescriptorSet) structureType() StructureType { return 36 }

type DebugUtilsLabelEXT struct{}

type DebugUtilsMessageSeverityFlagsEXT uint32

const (
	DebugUtilsMessageSeverityVerboseBitEXT DebugUtilsMessageSeverityFlagsEXT = 1 << 0
	DebugUtilsMessageSeverityInfoBitEXT    DebugUtilsMessageSeverityFlagsEXT = 1 << 4
	DebugUtilsMessageSeverityWarningBitEXT DebugUtilsMessageSeverityFlagsEXT = 1 << 8
	DebugUtilsMessageSeverityErrorBitEXT   DebugUtilsMessageSeverityFlagsEXT = 1 << 12
)

type DebugUtilsMessageTypeFlagsEXT uint32

const (
	DebugUtilsMessageTypeGeneralBitEXT     DebugUtilsMessageTypeFlagsEXT = 1 << 0
	DebugUtilsMessageTypeValidationBitEXT  DebugUtilsMessageTypeFlagsEXT = 1 << 1
	DebugUtilsMessageTypePerformanceBitEXT DebugUtilsMessageTypeFlagsEXT = 1 << 2
)

type DebugUtilsMessengerCallbackDataEXT struct {
	_                linked
	SType            StructureType
	Next             unsafe.Pointer
	Flags            DebugUtilsMessengerCallbackDataFlagsEXT
	MessageIdName    *byte
	MessageIdNumber  int32
	Message          *byte
	QueueLabelCount  uint32
	QueueLabels      *DebugUtilsLabelEXT
	CmdBufLabelCount uint32
	CmdBufLabels     *DebugUtilsLabelEXT
	ObjectCount      uint32
	Objects          *DebugUtilsObjectNameInfoEXT
}

func (*DebugUtilsMessengerCallbackDataEXT) structureType() StructureType { return 1000128003 }

type DebugUtilsMessengerCallbackDataFlagsEXT uint32

type DebugUtilsMessengerCreateFlagsEXT uint32

type DebugUtilsMessengerCreateInfoEXT struct {
	_               linked
	SType           StructureType
	Next            unsafe.Pointer
	Flags           DebugUtilsMessengerCreateFlagsEXT
	MessageSeverity DebugUtilsMessageSeverityFlagsEXT
	MessageType     DebugUtilsMessageTypeFlagsEXT
	UserCallback    uintptr
	UserData        unsafe.Pointer
}

func (*DebugUtilsMessengerCreateInfoEXT) structureType() StructureType { return 1000128004 }

type DebugUtilsMessengerEXT uint64

type DebugUtilsObjectNameInfoEXT struct{}

type DependencyFlags uint32

const (
	DependencyByRegionBit    DependencyFlags = 1 << 0
	DependencyDeviceGroupBit DependencyFlags = 1 << 2
	DependencyViewLocalBit   DependencyFlags = 1 << 1
)

type DescriptorBufferInfo struct {
	_      structs.HostLayout
	Buffer Buffer
	Offset uint64
	Range  uint64
}

type DescriptorImageInfo struct{}

type DescriptorPool uint64

type DescriptorPoolCreateFlags uint32

const (
	DescriptorPoolCreateFreeDescriptorSetBit DescriptorPoolCreateFlags = 1 << 0
	DescriptorPoolCreateUpdateAfterBindBit   DescriptorPoolCreateFlags = 1 << 1
)

type DescriptorPoolCreateInfo struct {
	_             linked
	SType         StructureType
	Next          unsafe.Pointer
	Flags         DescriptorPoolCreateFlags
	MaxSets       uint32
	PoolSizeCount uint32
	PoolSizes     *DescriptorPoolSize
}

func (*DescriptorPoolCreateInfo) structureType() StructureType { return 33 }

type DescriptorPoolSize struct {
	_               structs.HostLayout
	Type            DescriptorType
	DescriptorCount uint32
}

type DescriptorSet uint64

type DescriptorSetAllocateInfo struct {
	_                  linked
	SType              StructureType
	Next               unsafe.Pointer
	DescriptorPool     DescriptorPool
	DescriptorSetCount uint32
	SetLayouts         *DescriptorSetLayout
}

func (*DescriptorSetAllocateInfo) structureType() StructureType { return 34 }

type DescriptorSetLayout uint64

type DescriptorSetLayoutBinding struct {
	_                 structs.HostLayout
	Binding           uint32
	DescriptorType    DescriptorType
	DescriptorCount   uint32
	StageFlags        ShaderStageFlags
	ImmutableSamplers *Sampler
}

type DescriptorSetLayoutCreateFlags uint32

const (
	DescriptorSetLayoutCreateUpdateAfterBindPoolBit DescriptorSetLayoutCreateFlags = 1 << 1
	DescriptorSetLayoutCreatePushDescriptorBit      DescriptorSetLayoutCreateFlags = 1 << 0
)

type DescriptorSetLayoutCreateInfo struct {
	_            linked
	SType        StructureType
	Next         unsafe.Pointer
	Flags        DescriptorSetLayoutCreateFlags
	BindingCount uint32
	Bindings     *DescriptorSetLayoutBinding
}

func (*DescriptorSetLayoutCreateInfo) structureType() StructureType { return 32 }

type DescriptorType int32

const (
	DescriptorTypeSampler              DescriptorType = 0
	DescriptorTypeCombinedImageSampler DescriptorType = 1
	DescriptorTypeSampledImage         DescriptorType = 2
	DescriptorTypeStorageImage         DescriptorType = 3
	DescriptorTypeUniformTexelBuffer   DescriptorType = 4
	DescriptorTypeStorageTexelBuffer   DescriptorType = 5
	DescriptorTypeUniformBuffer        DescriptorType = 6
	DescriptorTypeStorageBuffer        DescriptorType = 7
	DescriptorTypeUniformBufferDynamic DescriptorType = 8
	DescriptorTypeStorageBufferDynamic DescriptorType = 9
	DescriptorTypeInputAttachment      DescriptorType = 10
	DescriptorTypeInlineUniformBlock   DescriptorType = 1000138000
)

type Device uintptr

type DeviceCreateFlags uint32

type DeviceCreateInfo struct {
	_                     linked
	SType                 StructureType
	Next                  unsafe.Pointer
	Flags                 DeviceCreateFlags
	QueueCreateInfoCount  uint32
	QueueCreateInfos      *DeviceQueueCreateInfo
	EnabledLayerCount     uint32
	EnabledLayerNames     **byte
	EnabledExtensionCount uint32
	EnabledExtensionNames **byte
	EnabledFeatures       *PhysicalDeviceFeatures
}

func (*DeviceCreateInfo) structureType() StructureType { return 3 }

type DeviceMemory uint64

type DeviceQueueCreateFlags uint32

const (
	DeviceQueueCreateProtectedBit DeviceQueueCreateFlags = 1 << 0
)

type DeviceQueueCreateInfo struct {
	_                linked
	SType            StructureType
	Next             unsafe.Pointer
	Flags            DeviceQueueCreateFlags
	QueueFamilyIndex uint32
	QueueCount       uint32
	QueuePriorities  *float32
}

func (*DeviceQueueCreateInfo) structureType() StructureType { return 2 }

type DriverId int32

type ExtensionProperties struct {
	_             structs.HostLayout
	ExtensionName [256]byte
	SpecVersion   uint32
}

type Extent3D struct {
	_      structs.HostLayout
	Width  uint32
	Height uint32
	Depth  uint32
}

type ExternalMemoryBufferCreateInfo struct {
	_           linked
	SType       StructureType
	Next        unsafe.Pointer
	HandleTypes ExternalMemoryHandleTypeFlags
}

func (*ExternalMemoryBufferCreateInfo) structureType() StructureType { return 1000072000 }

type ExternalMemoryHandleTypeFlags uint32

const (
	ExternalMemoryHandleTypeOpaqueFdBit                   ExternalMemoryHandleTypeFlags = 1 << 0
	ExternalMemoryHandleTypeOpaqueWin32Bit                ExternalMemoryHandleTypeFlags = 1 << 1
	ExternalMemoryHandleTypeOpaqueWin32KmtBit             ExternalMemoryHandleTypeFlags = 1 << 2
	ExternalMemoryHandleTypeD3d11TextureBit               ExternalMemoryHandleTypeFlags = 1 << 3
	ExternalMemoryHandleTypeD3d11TextureKmtBit            ExternalMemoryHandleTypeFlags = 1 << 4
	ExternalMemoryHandleTypeD3d12HeapBit                  ExternalMemoryHandleTypeFlags = 1 << 5
	ExternalMemoryHandleTypeD3d12ResourceBit              ExternalMemoryHandleTypeFlags = 1 << 6
	ExternalMemoryHandleTypeHostAllocationBitEXT          ExternalMemoryHandleTypeFlags = 1 << 7
	ExternalMemoryHandleTypeHostMappedForeignMemoryBitEXT ExternalMemoryHandleTypeFlags = 1 << 8
)

type Fence uint64

type Framebuffer uint64

type ImageMemoryBarrier struct{}

type ImportMemoryHostPointerInfoEXT struct {
	_           linked
	SType       StructureType
	Next        unsafe.Pointer
	HandleType  ExternalMemoryHandleTypeFlags
	HostPointer uintptr
}

func (*ImportMemoryHostPointerInfoEXT) structureType() StructureType { return 1000178000 }

type Instance uintptr

type InstanceCreateFlags uint32

const (
	InstanceCreateEnumeratePortabilityBitKHR InstanceCreateFlags = 1 << 0
)

type InstanceCreateInfo struct {
	_                     linked
	SType                 StructureType
	Next                  unsafe.Pointer
	Flags                 InstanceCreateFlags
	ApplicationInfo       *ApplicationInfo
	EnabledLayerCount     uint32
	EnabledLayerNames     **byte
	EnabledExtensionCount uint32
	EnabledExtensionNames **byte
}

func (*InstanceCreateInfo) structureType() StructureType { return 1 }

type MemoryAllocateFlags uint32

const (
	MemoryAllocateDeviceMaskBit                 MemoryAllocateFlags = 1 << 0
	MemoryAllocateDeviceAddressBit              MemoryAllocateFlags = 1 << 1
	MemoryAllocateDeviceAddressCaptureReplayBit MemoryAllocateFlags = 1 << 2
)

type MemoryAllocateFlagsInfo struct {
	_          linked
	SType      StructureType
	Next       unsafe.Pointer
	Flags      MemoryAllocateFlags
	DeviceMask uint32
}

func (*MemoryAllocateFlagsInfo) structureType() StructureType { return 1000060000 }

type MemoryAllocateInfo struct {
	_               linked
	SType           StructureType
	Next            unsafe.Pointer
	AllocationSize  uint64
	MemoryTypeIndex uint32
}

func (*MemoryAllocateInfo) structureType() StructureType { return 5 }

type MemoryBarrier struct {
	_             linked
	SType         StructureType
	Next          unsafe.Pointer
	SrcAccessMask AccessFlags
	DstAccessMask AccessFlags
}

func (*MemoryBarrier) structureType() StructureType { return 46 }

type MemoryHeap struct {
	_     structs.HostLayout
	Size  uint64
	Flags MemoryHeapFlags
}

type MemoryHeapFlags uint32

const (
	MemoryHeapDeviceLocalBit   MemoryHeapFlags = 1 << 0
	MemoryHeapMultiInstanceBit MemoryHeapFlags = 1 << 1
)

type MemoryHostPointerPropertiesEXT struct {
	_              linked
	SType          StructureType
	Next           unsafe.Pointer
	MemoryTypeBits uint32
}

func (*MemoryHostPointerPropertiesEXT) structureType() StructureType { return 1000178001 }

type MemoryMapFlags uint32

type MemoryPropertyFlags uint32

const (
	MemoryPropertyDeviceLocalBit     MemoryPropertyFlags = 1 << 0
	MemoryPropertyHostVisibleBit     MemoryPropertyFlags = 1 << 1
	MemoryPropertyHostCoherentBit    MemoryPropertyFlags = 1 << 2
	MemoryPropertyHostCachedBit      MemoryPropertyFlags = 1 << 3
	MemoryPropertyLazilyAllocatedBit MemoryPropertyFlags = 1 << 4
	MemoryPropertyProtectedBit       MemoryPropertyFlags = 1 << 5
)

type MemoryRequirements struct {
	_              structs.HostLayout
	Size           uint64
	Alignment      uint64
	MemoryTypeBits uint32
}

type MemoryType struct {
	_             structs.HostLayout
	PropertyFlags MemoryPropertyFlags
	HeapIndex     uint32
}

type PhysicalDevice uintptr

type PhysicalDeviceCooperativeMatrix2FeaturesNV struct {
	_                                     linked
	SType                                 StructureType
	Next                                  unsafe.Pointer
	CooperativeMatrixWorkgroupScope       Bool
	CooperativeMatrixFlexibleDimensions   Bool
	CooperativeMatrixReductions           Bool
	CooperativeMatrixConversions          Bool
	CooperativeMatrixPerElementOperations Bool
	CooperativeMatrixTensorAddressing     Bool
	CooperativeMatrixBlockLoads           Bool
}

func (*PhysicalDeviceCooperativeMatrix2FeaturesNV) structureType() StructureType { return 1000593000 }

type PhysicalDeviceCooperativeMatrixFeaturesKHR struct {
	_                                   linked
	SType                               StructureType
	Next                                unsafe.Pointer
	CooperativeMatrix                   Bool
	CooperativeMatrixRobustBufferAccess Bool
}

func (*PhysicalDeviceCooperativeMatrixFeaturesKHR) structureType() StructureType { return 1000506000 }

type PhysicalDeviceExternalMemoryHostPropertiesEXT struct {
	_                               linked
	SType                           StructureType
	Next                            unsafe.Pointer
	MinImportedHostPointerAlignment uint64
}

func (*PhysicalDeviceExternalMemoryHostPropertiesEXT) structureType() StructureType {
	return 1000178002
}

type PhysicalDeviceFeatures struct {
	_                                       structs.HostLayout
	RobustBufferAccess                      Bool
	FullDrawIndexUint32                     Bool
	ImageCubeArray                          Bool
	IndependentBlend                        Bool
	GeometryShader                          Bool
	TessellationShader                      Bool
	SampleRateShading                       Bool
	DualSrcBlend                            Bool
	LogicOp                                 Bool
	MultiDrawIndirect                       Bool
	DrawIndirectFirstInstance               Bool
	DepthClamp                              Bool
	DepthBiasClamp                          Bool
	FillModeNonSolid                        Bool
	DepthBounds                             Bool
	WideLines                               Bool
	LargePoints                             Bool
	AlphaToOne                              Bool
	MultiViewport                           Bool
	SamplerAnisotropy                       Bool
	TextureCompressionETC2                  Bool
	TextureCompressionASTC_LDR              Bool
	TextureCompressionBC                    Bool
	OcclusionQueryPrecise                   Bool
	PipelineStatisticsQuery                 Bool
	VertexPipelineStoresAndAtomics          Bool
	FragmentStoresAndAtomics                Bool
	ShaderTessellationAndGeometryPointSize  Bool
	ShaderImageGatherExtended               Bool
	ShaderStorageImageExtendedFormats       Bool
	ShaderStorageImageMultisample           Bool
	ShaderStorageImageReadWithoutFormat     Bool
	ShaderStorageImageWriteWithoutFormat    Bool
	ShaderUniformBufferArrayDynamicIndexing Bool
	ShaderSampledImageArrayDynamicIndexing  Bool
	ShaderStorageBufferArrayDynamicIndexing Bool
	ShaderStorageImageArrayDynamicIndexing  Bool
	ShaderClipDistance                      Bool
	ShaderCullDistance                      Bool
	ShaderFloat64                           Bool
	ShaderInt64                             Bool
	ShaderInt16                             Bool
	ShaderResourceResidency                 Bool
	ShaderResourceMinLod                    Bool
	SparseBinding                           Bool
	SparseResidencyBuffer                   Bool
	SparseResidencyImage2D                  Bool
	SparseResidencyImage3D                  Bool
	SparseResidency2Samples                 Bool
	SparseResidency4Samples                 Bool
	SparseResidency8Samples                 Bool
	SparseResidency16Samples                Bool
	SparseResidencyAliased                  Bool
	VariableMultisampleRate                 Bool
	InheritedQueries                        Bool
}

type PhysicalDeviceFeatures2 struct {
	_        linked
	SType    StructureType
	Next     unsafe.Pointer
	Features PhysicalDeviceFeatures
}

func (*PhysicalDeviceFeatures2) structureType() StructureType { return 1000059000 }

type PhysicalDeviceLimits struct {
	_                                               structs.HostLayout
	MaxImageDimension1D                             uint32
	MaxImageDimension2D                             uint32
	MaxImageDimension3D                             uint32
	MaxImageDimensionCube                           uint32
	MaxImageArrayLayers                             uint32
	MaxTexelBufferElements                          uint32
	MaxUniformBufferRange                           uint32
	MaxStorageBufferRange                           uint32
	MaxPushConstantsSize                            uint32
	MaxMemoryAllocationCount                        uint32
	MaxSamplerAllocationCount                       uint32
	BufferImageGranularity                          uint64
	SparseAddressSpaceSize                          uint64
	MaxBoundDescriptorSets                          uint32
	MaxPerStageDescriptorSamplers                   uint32
	MaxPerStageDescriptorUniformBuffers             uint32
	MaxPerStageDescriptorStorageBuffers             uint32
	MaxPerStageDescriptorSampledImages              uint32
	MaxPerStageDescriptorStorageImages              uint32
	MaxPerStageDescriptorInputAttachments           uint32
	MaxPerStageResources                            uint32
	MaxDescriptorSetSamplers                        uint32
	MaxDescriptorSetUniformBuffers                  uint32
	MaxDescriptorSetUniformBuffersDynamic           uint32
	MaxDescriptorSetStorageBuffers                  uint32
	MaxDescriptorSetStorageBuffersDynamic           uint32
	MaxDescriptorSetSampledImages                   uint32
	MaxDescriptorSetStorageImages                   uint32
	MaxDescriptorSetInputAttachments                uint32
	MaxVertexInputAttributes                        uint32
	MaxVertexInputBindings                          uint32
	MaxVertexInputAttributeOffset                   uint32
	MaxVertexInputBindingStride                     uint32
	MaxVertexOutputComponents                       uint32
	MaxTessellationGenerationLevel                  uint32
	MaxTessellationPatchSize                        uint32
	MaxTessellationControlPerVertexInputComponents  uint32
	MaxTessellationControlPerVertexOutputComponents uint32
	MaxTessellationControlPerPatchOutputComponents  uint32
	MaxTessellationControlTotalOutputComponents     uint32
	MaxTessellationEvaluationInputComponents        uint32
	MaxTessellationEvaluationOutputComponents       uint32
	MaxGeometryShaderInvocations                    uint32
	MaxGeometryInputComponents                      uint32
	MaxGeometryOutputComponents                     uint32
	MaxGeometryOutputVertices                       uint32
	MaxGeometryTotalOutputComponents                uint32
	MaxFragmentInputComponents                      uint32
	MaxFragmentOutputAttachments                    uint32
	MaxFragmentDualSrcAttachments                   uint32
	MaxFragmentCombinedOutputResources              uint32
	MaxComputeSharedMemorySize                      uint32
	MaxComputeWorkGroupCount                        [3]uint32
	MaxComputeWorkGroupInvocations                  uint32
	MaxComputeWorkGroupSize                         [3]uint32
	SubPixelPrecisionBits                           uint32
	SubTexelPrecisionBits                           uint32
	MipmapPrecisionBits                             uint32
	MaxDrawIndexedIndexValue                        uint32
	MaxDrawIndirectCount                            uint32
	MaxSamplerLodBias                               float32
	MaxSamplerAnisotropy                            float32
	MaxViewports                                    uint32
	MaxViewportDimensions                           [2]uint32
	ViewportBoundsRange                             [2]float32
	ViewportSubPixelBits                            uint32
	MinMemoryMapAlignment                           uintptr
	MinTexelBufferOffsetAlignment                   uint64
	MinUniformBufferOffsetAlignment                 uint64
	MinStorageBufferOffsetAlignment                 uint64
	MinTexelOffset                                  int32
	MaxTexelOffset                                  uint32
	MinTexelGatherOffset                            int32
	MaxTexelGatherOffset                            uint32
	MinInterpolationOffset                          float32
	MaxInterpolationOffset                          float32
	SubPixelInterpolationOffsetBits                 uint32
	MaxFramebufferWidth                             uint32
	MaxFramebufferHeight                            uint32
	MaxFramebufferLayers                            uint32
	FramebufferColorSampleCounts                    SampleCountFlags
	FramebufferDepthSampleCounts                    SampleCountFlags
	FramebufferStencilSampleCounts                  SampleCountFlags
	FramebufferNoAttachmentsSampleCounts            SampleCountFlags
	MaxColorAttachments                             uint32
	SampledImageColorSampleCounts                   SampleCountFlags
	SampledImageIntegerSampleCounts                 SampleCountFlags
	SampledImageDepthSampleCounts                   SampleCountFlags
	SampledImageStencilSampleCounts                 SampleCountFlags
	StorageImageSampleCounts                        SampleCountFlags
	MaxSampleMaskWords                              uint32
	TimestampComputeAndGraphics                     Bool
	TimestampPeriod                                 float32
	MaxClipDistances                                uint32
	MaxCullDistances                                uint32
	MaxCombinedClipAndCullDistances                 uint32
	DiscreteQueuePriorities                         uint32
	PointSizeRange                                  [2]float32
	LineWidthRange                                  [2]float32
	PointSizeGranularity                            float32
	LineWidthGranularity                            float32
	StrictLines                                     Bool
	StandardSampleLocations                         Bool
	OptimalBufferCopyOffsetAlignment                uint64
	OptimalBufferCopyRowPitchAlignment              uint64
	NonCoherentAtomSize                             uint64
}

type PhysicalDeviceMemoryProperties struct {
	_               structs.HostLayout
	MemoryTypeCount uint32
	MemoryTypes     [32]MemoryType
	MemoryHeapCount uint32
	MemoryHeaps     [16]MemoryHeap
}

type PhysicalDeviceProperties struct {
	_                 structs.HostLayout
	ApiVersion        uint32
	DriverVersion     uint32
	VendorID          uint32
	DeviceID          uint32
	DeviceType        PhysicalDeviceType
	DeviceName        [256]byte
	PipelineCacheUUID [16]byte
	Limits            PhysicalDeviceLimits
	SparseProperties  PhysicalDeviceSparseProperties
}

type PhysicalDeviceProperties2 struct {
	_          linked
	SType      StructureType
	Next       unsafe.Pointer
	Properties PhysicalDeviceProperties
}

func (*PhysicalDeviceProperties2) structureType() StructureType { return 1000059001 }

type PhysicalDeviceShaderAtomicFloatFeaturesEXT struct {
	_                            linked
	SType                        StructureType
	Next                         unsafe.Pointer
	ShaderBufferFloat32Atomics   Bool
	ShaderBufferFloat32AtomicAdd Bool
	ShaderBufferFloat64Atomics   Bool
	ShaderBufferFloat64AtomicAdd Bool
	ShaderSharedFloat32Atomics   Bool
	ShaderSharedFloat32AtomicAdd Bool
	ShaderSharedFloat64Atomics   Bool
	ShaderSharedFloat64AtomicAdd Bool
	ShaderImageFloat32Atomics    Bool
	ShaderImageFloat32AtomicAdd  Bool
	SparseImageFloat32Atomics    Bool
	SparseImageFloat32AtomicAdd  Bool
}

func (*PhysicalDeviceShaderAtomicFloatFeaturesEXT) structureType() StructureType { return 1000260000 }

type PhysicalDeviceShaderBfloat16FeaturesKHR struct {
	_                               linked
	SType                           StructureType
	Next                            unsafe.Pointer
	ShaderBFloat16Type              Bool
	ShaderBFloat16DotProduct        Bool
	ShaderBFloat16CooperativeMatrix Bool
}

func (*PhysicalDeviceShaderBfloat16FeaturesKHR) structureType() StructureType { return 1000141000 }

type PhysicalDeviceShaderCoreProperties2AMD struct {
	_                      linked
	SType                  StructureType
	Next                   unsafe.Pointer
	ShaderCoreFeatures     ShaderCorePropertiesFlagsAMD
	ActiveComputeUnitCount uint32
}

func (*PhysicalDeviceShaderCoreProperties2AMD) structureType() StructureType { return 1000227000 }

type PhysicalDeviceShaderFloat8FeaturesEXT struct {
	_                             linked
	SType                         StructureType
	Next                          unsafe.Pointer
	ShaderFloat8                  Bool
	ShaderFloat8CooperativeMatrix Bool
}

func (*PhysicalDeviceShaderFloat8FeaturesEXT) structureType() StructureType { return 1000567000 }

type PhysicalDeviceShaderFmaFeaturesKHR struct {
	_                linked
	SType            StructureType
	Next             unsafe.Pointer
	ShaderFmaFloat16 Bool
	ShaderFmaFloat32 Bool
	ShaderFmaFloat64 Bool
}

func (*PhysicalDeviceShaderFmaFeaturesKHR) structureType() StructureType { return 1000579000 }

type PhysicalDeviceShaderSMBuiltinsPropertiesNV struct {
	_                linked
	SType            StructureType
	Next             unsafe.Pointer
	ShaderSMCount    uint32
	ShaderWarpsPerSM uint32
}

func (*PhysicalDeviceShaderSMBuiltinsPropertiesNV) structureType() StructureType { return 1000154001 }

type PhysicalDeviceSparseProperties struct {
	_                                        structs.HostLayout
	ResidencyStandard2DBlockShape            Bool
	ResidencyStandard2DMultisampleBlockShape Bool
	ResidencyStandard3DBlockShape            Bool
	ResidencyAlignedMipSize                  Bool
	ResidencyNonResidentStrict               Bool
}

type PhysicalDeviceType int32

const (
	PhysicalDeviceTypeOther         PhysicalDeviceType = 0
	PhysicalDeviceTypeIntegratedGpu PhysicalDeviceType = 1
	PhysicalDeviceTypeDiscreteGpu   PhysicalDeviceType = 2
	PhysicalDeviceTypeVirtualGpu    PhysicalDeviceType = 3
	PhysicalDeviceTypeCpu           PhysicalDeviceType = 4
)

type PhysicalDeviceVulkan11Features struct {
	_                                  linked
	SType                              StructureType
	Next                               unsafe.Pointer
	StorageBuffer16BitAccess           Bool
	UniformAndStorageBuffer16BitAccess Bool
	StoragePushConstant16              Bool
	StorageInputOutput16               Bool
	Multiview                          Bool
	MultiviewGeometryShader            Bool
	MultiviewTessellationShader        Bool
	VariablePointersStorageBuffer      Bool
	VariablePointers                   Bool
	ProtectedMemory                    Bool
	SamplerYcbcrConversion             Bool
	ShaderDrawParameters               Bool
}

func (*PhysicalDeviceVulkan11Features) structureType() StructureType { return 49 }

type PhysicalDeviceVulkan11Properties struct {
	_                                 linked
	SType                             StructureType
	Next                              unsafe.Pointer
	DeviceUUID                        [16]byte
	DriverUUID                        [16]byte
	DeviceLUID                        [8]byte
	DeviceNodeMask                    uint32
	DeviceLUIDValid                   Bool
	SubgroupSize                      uint32
	SubgroupSupportedStages           ShaderStageFlags
	SubgroupSupportedOperations       SubgroupFeatureFlags
	SubgroupQuadOperationsInAllStages Bool
	PointClippingBehavior             PointClippingBehavior
	MaxMultiviewViewCount             uint32
	MaxMultiviewInstanceIndex         uint32
	ProtectedNoFault                  Bool
	MaxPerSetDescriptors              uint32
	MaxMemoryAllocationSize           uint64
}

func (*PhysicalDeviceVulkan11Properties) structureType() StructureType { return 50 }

type PhysicalDeviceVulkan12Features struct {
	_                                                  linked
	SType                                              StructureType
	Next                                               unsafe.Pointer
	SamplerMirrorClampToEdge                           Bool
	DrawIndirectCount                                  Bool
	StorageBuffer8BitAccess                            Bool
	UniformAndStorageBuffer8BitAccess                  Bool
	StoragePushConstant8                               Bool
	ShaderBufferInt64Atomics                           Bool
	ShaderSharedInt64Atomics                           Bool
	ShaderFloat16                                      Bool
	ShaderInt8                                         Bool
	DescriptorIndexing                                 Bool
	ShaderInputAttachmentArrayDynamicIndexing          Bool
	ShaderUniformTexelBufferArrayDynamicIndexing       Bool
	ShaderStorageTexelBufferArrayDynamicIndexing       Bool
	ShaderUniformBufferArrayNonUniformIndexing         Bool
	ShaderSampledImageArrayNonUniformIndexing          Bool
	ShaderStorageBufferArrayNonUniformIndexing         Bool
	ShaderStorageImageArrayNonUniformIndexing          Bool
	ShaderInputAttachmentArrayNonUniformIndexing       Bool
	ShaderUniformTexelBufferArrayNonUniformIndexing    Bool
	ShaderStorageTexelBufferArrayNonUniformIndexing    Bool
	DescriptorBindingUniformBufferUpdateAfterBind      Bool
	DescriptorBindingSampledImageUpdateAfterBind       Bool
	DescriptorBindingStorageImageUpdateAfterBind       Bool
	DescriptorBindingStorageBufferUpdateAfterBind      Bool
	DescriptorBindingUniformTexelBufferUpdateAfterBind Bool
	DescriptorBindingStorageTexelBufferUpdateAfterBind Bool
	DescriptorBindingUpdateUnusedWhilePending          Bool
	DescriptorBindingPartiallyBound                    Bool
	DescriptorBindingVariableDescriptorCount           Bool
	RuntimeDescriptorArray                             Bool
	SamplerFilterMinmax                                Bool
	ScalarBlockLayout                                  Bool
	ImagelessFramebuffer                               Bool
	UniformBufferStandardLayout                        Bool
	ShaderSubgroupExtendedTypes                        Bool
	SeparateDepthStencilLayouts                        Bool
	HostQueryReset                                     Bool
	TimelineSemaphore                                  Bool
	BufferDeviceAddress                                Bool
	BufferDeviceAddressCaptureReplay                   Bool
	BufferDeviceAddressMultiDevice                     Bool
	VulkanMemoryModel                                  Bool
	VulkanMemoryModelDeviceScope                       Bool
	VulkanMemoryModelAvailabilityVisibilityChains      Bool
	ShaderOutputViewportIndex                          Bool
	ShaderOutputLayer                                  Bool
	SubgroupBroadcastDynamicId                         Bool
}

func (*PhysicalDeviceVulkan12Features) structureType() StructureType { return 51 }

type PhysicalDeviceVulkan12Properties struct {
	_                                                    linked
	SType                                                StructureType
	Next                                                 unsafe.Pointer
	DriverID                                             DriverId
	DriverName                                           [256]byte
	DriverInfo                                           [256]byte
	ConformanceVersion                                   ConformanceVersion
	DenormBehaviorIndependence                           ShaderFloatControlsIndependence
	RoundingModeIndependence                             ShaderFloatControlsIndependence
	ShaderSignedZeroInfNanPreserveFloat16                Bool
	ShaderSignedZeroInfNanPreserveFloat32                Bool
	ShaderSignedZeroInfNanPreserveFloat64                Bool
	ShaderDenormPreserveFloat16                          Bool
	ShaderDenormPreserveFloat32                          Bool
	ShaderDenormPreserveFloat64                          Bool
	ShaderDenormFlushToZeroFloat16                       Bool
	ShaderDenormFlushToZeroFloat32                       Bool
	ShaderDenormFlushToZeroFloat64                       Bool
	ShaderRoundingModeRTEFloat16                         Bool
	ShaderRoundingModeRTEFloat32                         Bool
	ShaderRoundingModeRTEFloat64                         Bool
	ShaderRoundingModeRTZFloat16                         Bool
	ShaderRoundingModeRTZFloat32                         Bool
	ShaderRoundingModeRTZFloat64                         Bool
	MaxUpdateAfterBindDescriptorsInAllPools              uint32
	ShaderUniformBufferArrayNonUniformIndexingNative     Bool
	ShaderSampledImageArrayNonUniformIndexingNative      Bool
	ShaderStorageBufferArrayNonUniformIndexingNative     Bool
	ShaderStorageImageArrayNonUniformIndexingNative      Bool
	ShaderInputAttachmentArrayNonUniformIndexingNative   Bool
	RobustBufferAccessUpdateAfterBind                    Bool
	QuadDivergentImplicitLod                             Bool
	MaxPerStageDescriptorUpdateAfterBindSamplers         uint32
	MaxPerStageDescriptorUpdateAfterBindUniformBuffers   uint32
	MaxPerStageDescriptorUpdateAfterBindStorageBuffers   uint32
	MaxPerStageDescriptorUpdateAfterBindSampledImages    uint32
	MaxPerStageDescriptorUpdateAfterBindStorageImages    uint32
	MaxPerStageDescriptorUpdateAfterBindInputAttachments uint32
	MaxPerStageUpdateAfterBindResources                  uint32
	MaxDescriptorSetUpdateAfterBindSamplers              uint32
	MaxDescriptorSetUpdateAfterBindUniformBuffers        uint32
	MaxDescriptorSetUpdateAfterBindUniformBuffersDynamic uint32
	MaxDescriptorSetUpdateAfterBindStorageBuffers        uint32
	MaxDescriptorSetUpdateAfterBindStorageBuffersDynamic uint32
	MaxDescriptorSetUpdateAfterBindSampledImages         uint32
	MaxDescriptorSetUpdateAfterBindStorageImages         uint32
	MaxDescriptorSetUpdateAfterBindInputAttachments      uint32
	SupportedDepthResolveModes                           ResolveModeFlags
	SupportedStencilResolveModes                         ResolveModeFlags
	IndependentResolveNone                               Bool
	IndependentResolve                                   Bool
	FilterMinmaxSingleComponentFormats                   Bool
	FilterMinmaxImageComponentMapping                    Bool
	MaxTimelineSemaphoreValueDifference                  uint64
	FramebufferIntegerColorSampleCounts                  SampleCountFlags
}

func (*PhysicalDeviceVulkan12Properties) structureType() StructureType { return 52 }

type PhysicalDeviceVulkan13Features struct {
	_                                                  linked
	SType                                              StructureType
	Next                                               unsafe.Pointer
	RobustImageAccess                                  Bool
	InlineUniformBlock                                 Bool
	DescriptorBindingInlineUniformBlockUpdateAfterBind Bool
	PipelineCreationCacheControl                       Bool
	PrivateData                                        Bool
	ShaderDemoteToHelperInvocation                     Bool
	ShaderTerminateInvocation                          Bool
	SubgroupSizeControl                                Bool
	ComputeFullSubgroups                               Bool
	Synchronization2                                   Bool
	TextureCompressionASTC_HDR                         Bool
	ShaderZeroInitializeWorkgroupMemory                Bool
	DynamicRendering                                   Bool
	ShaderIntegerDotProduct                            Bool
	Maintenance4                                       Bool
}

func (*PhysicalDeviceVulkan13Features) structureType() StructureType { return 53 }

type PhysicalDeviceVulkan13Properties struct {
	_                                                                             linked
	SType                                                                         StructureType
	Next                                                                          unsafe.Pointer
	MinSubgroupSize                                                               uint32
	MaxSubgroupSize                                                               uint32
	MaxComputeWorkgroupSubgroups                                                  uint32
	RequiredSubgroupSizeStages                                                    ShaderStageFlags
	MaxInlineUniformBlockSize                                                     uint32
	MaxPerStageDescriptorInlineUniformBlocks                                      uint32
	MaxPerStageDescriptorUpdateAfterBindInlineUniformBlocks                       uint32
	MaxDescriptorSetInlineUniformBlocks                                           uint32
	MaxDescriptorSetUpdateAfterBindInlineUniformBlocks                            uint32
	MaxInlineUniformTotalSize                                                     uint32
	IntegerDotProduct8BitUnsignedAccelerated                                      Bool
	IntegerDotProduct8BitSignedAccelerated                                        Bool
	IntegerDotProduct8BitMixedSignednessAccelerated                               Bool
	IntegerDotProduct4x8BitPackedUnsignedAccelerated                              Bool
	IntegerDotProduct4x8BitPackedSignedAccelerated                                Bool
	IntegerDotProduct4x8BitPackedMixedSignednessAccelerated                       Bool
	IntegerDotProduct16BitUnsignedAccelerated                                     Bool
	IntegerDotProduct16BitSignedAccelerated                                       Bool
	IntegerDotProduct16BitMixedSignednessAccelerated                              Bool
	IntegerDotProduct32BitUnsignedAccelerated                                     Bool
	IntegerDotProduct32BitSignedAccelerated                                       Bool
	IntegerDotProduct32BitMixedSignednessAccelerated                              Bool
	IntegerDotProduct64BitUnsignedAccelerated                                     Bool
	IntegerDotProduct64BitSignedAccelerated                                       Bool
	IntegerDotProduct64BitMixedSignednessAccelerated                              Bool
	IntegerDotProductAccumulatingSaturating8BitUnsignedAccelerated                Bool
	IntegerDotProductAccumulatingSaturating8BitSignedAccelerated                  Bool
	IntegerDotProductAccumulatingSaturating8BitMixedSignednessAccelerated         Bool
	IntegerDotProductAccumulatingSaturating4x8BitPackedUnsignedAccelerated        Bool
	IntegerDotProductAccumulatingSaturating4x8BitPackedSignedAccelerated          Bool
	IntegerDotProductAccumulatingSaturating4x8BitPackedMixedSignednessAccelerated Bool
	IntegerDotProductAccumulatingSaturating16BitUnsignedAccelerated               Bool
	IntegerDotProductAccumulatingSaturating16BitSignedAccelerated                 Bool
	IntegerDotProductAccumulatingSaturating16BitMixedSignednessAccelerated        Bool
	IntegerDotProductAccumulatingSaturating32BitUnsignedAccelerated               Bool
	IntegerDotProductAccumulatingSaturating32BitSignedAccelerated                 Bool
	IntegerDotProductAccumulatingSaturating32BitMixedSignednessAccelerated        Bool
	IntegerDotProductAccumulatingSaturating64BitUnsignedAccelerated               Bool
	IntegerDotProductAccumulatingSaturating64BitSignedAccelerated                 Bool
	IntegerDotProductAccumulatingSaturating64BitMixedSignednessAccelerated        Bool
	StorageTexelBufferOffsetAlignmentBytes                                        uint64
	StorageTexelBufferOffsetSingleTexelAlignment                                  Bool
	UniformTexelBufferOffsetAlignmentBytes                                        uint64
	UniformTexelBufferOffsetSingleTexelAlignment                                  Bool
	MaxBufferSize                                                                 uint64
}

func (*PhysicalDeviceVulkan13Properties) structureType() StructureType { return 54 }

type Pipeline uint64

type PipelineBindPoint int32

const (
	PipelineBindPointGraphics PipelineBindPoint = 0
	PipelineBindPointCompute  PipelineBindPoint = 1
)

type PipelineCache uint64

type PipelineCacheCreateFlags uint32

const (
	PipelineCacheCreateExternallySynchronizedBit PipelineCacheCreateFlags = 1 << 0
)

type PipelineCacheCreateInfo struct {
	_               linked
	SType           StructureType
	Next            unsafe.Pointer
	Flags           PipelineCacheCreateFlags
	InitialDataSize uintptr
	InitialData     unsafe.Pointer
}

func (*PipelineCacheCreateInfo) structureType() StructureType { return 17 }

type PipelineCreateFlags uint32

const (
	PipelineCreateDisableOptimizationBit           PipelineCreateFlags = 1 << 0
	PipelineCreateAllowDerivativesBit              PipelineCreateFlags = 1 << 1
	PipelineCreateDerivativeBit                    PipelineCreateFlags = 1 << 2
	PipelineCreateDispatchBaseBit                  PipelineCreateFlags = 1 << 4
	PipelineCreateViewIndexFromDeviceIndexBit      PipelineCreateFlags = 1 << 3
	PipelineCreateFailOnPipelineCompileRequiredBit PipelineCreateFlags = 1 << 8
	PipelineCreateEarlyReturnOnFailureBit          PipelineCreateFlags = 1 << 9
	PipelineCreateNoProtectedAccessBit             PipelineCreateFlags = 1 << 27
	PipelineCreateProtectedAccessOnlyBit           PipelineCreateFlags = 1 << 30
)

type PipelineLayout uint64

type PipelineLayoutCreateFlags uint32

type PipelineLayoutCreateInfo struct {
	_                      linked
	SType                  StructureType
	Next                   unsafe.Pointer
	Flags                  PipelineLayoutCreateFlags
	SetLayoutCount         uint32
	SetLayouts             *DescriptorSetLayout
	PushConstantRangeCount uint32
	PushConstantRanges     *PushConstantRange
}

func (*PipelineLayoutCreateInfo) structureType() StructureType { return 30 }

type PipelineShaderStageCreateFlags uint32

const (
	PipelineShaderStageCreateAllowVaryingSubgroupSizeBit PipelineShaderStageCreateFlags = 1 << 0
	PipelineShaderStageCreateRequireFullSubgroupsBit     PipelineShaderStageCreateFlags = 1 << 1
)

type PipelineShaderStageCreateInfo struct {
	_                  linked
	SType              StructureType
	Next               unsafe.Pointer
	Flags              PipelineShaderStageCreateFlags
	Stage              ShaderStageFlags
	Module             ShaderModule
	Name               *byte
	SpecializationInfo *SpecializationInfo
}

func (*PipelineShaderStageCreateInfo) structureType() StructureType { return 18 }

type PipelineShaderStageRequiredSubgroupSizeCreateInfo struct {
	_                    linked
	SType                StructureType
	Next                 unsafe.Pointer
	RequiredSubgroupSize uint32
}

func (*PipelineShaderStageRequiredSubgroupSizeCreateInfo) structureType() StructureType {
	return 1000225001
}

type PipelineStageFlags uint32

const (
	PipelineStageTopOfPipeBit                    PipelineStageFlags = 1 << 0
	PipelineStageDrawIndirectBit                 PipelineStageFlags = 1 << 1
	PipelineStageVertexInputBit                  PipelineStageFlags = 1 << 2
	PipelineStageVertexShaderBit                 PipelineStageFlags = 1 << 3
	PipelineStageTessellationControlShaderBit    PipelineStageFlags = 1 << 4
	PipelineStageTessellationEvaluationShaderBit PipelineStageFlags = 1 << 5
	PipelineStageGeometryShaderBit               PipelineStageFlags = 1 << 6
	PipelineStageFragmentShaderBit               PipelineStageFlags = 1 << 7
	PipelineStageEarlyFragmentTestsBit           PipelineStageFlags = 1 << 8
	PipelineStageLateFragmentTestsBit            PipelineStageFlags = 1 << 9
	PipelineStageColorAttachmentOutputBit        PipelineStageFlags = 1 << 10
	PipelineStageComputeShaderBit                PipelineStageFlags = 1 << 11
	PipelineStageTransferBit                     PipelineStageFlags = 1 << 12
	PipelineStageBottomOfPipeBit                 PipelineStageFlags = 1 << 13
	PipelineStageHostBit                         PipelineStageFlags = 1 << 14
	PipelineStageAllGraphicsBit                  PipelineStageFlags = 1 << 15
	PipelineStageAllCommandsBit                  PipelineStageFlags = 1 << 16
	PipelineStageNone                            PipelineStageFlags = 0
)

type PointClippingBehavior int32

const (
	PointClippingBehaviorAllClipPlanes      PointClippingBehavior = 0
	PointClippingBehaviorUserClipPlanesOnly PointClippingBehavior = 1
)

type PushConstantRange struct {
	_          structs.HostLayout
	StageFlags ShaderStageFlags
	Offset     uint32
	Size       uint32
}

type QueryControlFlags uint32

const (
	QueryControlPreciseBit QueryControlFlags = 1 << 0
)

type QueryPipelineStatisticFlags uint32

const (
	QueryPipelineStatisticInputAssemblyVerticesBit                   QueryPipelineStatisticFlags = 1 << 0
	QueryPipelineStatisticInputAssemblyPrimitivesBit                 QueryPipelineStatisticFlags = 1 << 1
	QueryPipelineStatisticVertexShaderInvocationsBit                 QueryPipelineStatisticFlags = 1 << 2
	QueryPipelineStatisticGeometryShaderInvocationsBit               QueryPipelineStatisticFlags = 1 << 3
	QueryPipelineStatisticGeometryShaderPrimitivesBit                QueryPipelineStatisticFlags = 1 << 4
	QueryPipelineStatisticClippingInvocationsBit                     QueryPipelineStatisticFlags = 1 << 5
	QueryPipelineStatisticClippingPrimitivesBit                      QueryPipelineStatisticFlags = 1 << 6
	QueryPipelineStatisticFragmentShaderInvocationsBit               QueryPipelineStatisticFlags = 1 << 7
	QueryPipelineStatisticTessellationControlShaderPatchesBit        QueryPipelineStatisticFlags = 1 << 8
	QueryPipelineStatisticTessellationEvaluationShaderInvocationsBit QueryPipelineStatisticFlags = 1 << 9
	QueryPipelineStatisticComputeShaderInvocationsBit                QueryPipelineStatisticFlags = 1 << 10
)

type QueryPool uint64

type QueryPoolCreateFlags uint32

type QueryPoolCreateInfo struct {
	_                  linked
	SType              StructureType
	Next               unsafe.Pointer
	Flags              QueryPoolCreateFlags
	QueryType          QueryType
	QueryCount         uint32
	PipelineStatistics QueryPipelineStatisticFlags
}

func (*QueryPoolCreateInfo) structureType() StructureType { return 11 }

type QueryResultFlags uint32

const (
	QueryResult64Bit               QueryResultFlags = 1 << 0
	QueryResultWaitBit             QueryResultFlags = 1 << 1
	QueryResultWithAvailabilityBit QueryResultFlags = 1 << 2
	QueryResultPartialBit          QueryResultFlags = 1 << 3
)

type QueryType int32

const (
	QueryTypeOcclusion          QueryType = 0
	QueryTypePipelineStatistics QueryType = 1
	QueryTypeTimestamp          QueryType = 2
)

type Queue uintptr

type QueueFamilyProperties struct {
	_                           structs.HostLayout
	QueueFlags                  QueueFlags
	QueueCount                  uint32
	TimestampValidBits          uint32
	MinImageTransferGranularity Extent3D
}

type QueueFlags uint32

const (
	QueueGraphicsBit      QueueFlags = 1 << 0
	QueueComputeBit       QueueFlags = 1 << 1
	QueueTransferBit      QueueFlags = 1 << 2
	QueueSparseBindingBit QueueFlags = 1 << 3
	QueueProtectedBit     QueueFlags = 1 << 4
)

type RenderPass uint64

type ResolveModeFlags uint32

const (
	ResolveModeNone          ResolveModeFlags = 0
	ResolveModeSampleZeroBit ResolveModeFlags = 1 << 0
	ResolveModeAverageBit    ResolveModeFlags = 1 << 1
	ResolveModeMinBit        ResolveModeFlags = 1 << 2
	ResolveModeMaxBit        ResolveModeFlags = 1 << 3
)

type Result int32

const (
	Success                          Result = 0
	NotReady                         Result = 1
	Timeout                          Result = 2
	EventSet                         Result = 3
	EventReset                       Result = 4
	Incomplete                       Result = 5
	ErrorOutOfHostMemory             Result = -1
	ErrorOutOfDeviceMemory           Result = -2
	ErrorInitializationFailed        Result = -3
	ErrorDeviceLost                  Result = -4
	ErrorMemoryMapFailed             Result = -5
	ErrorLayerNotPresent             Result = -6
	ErrorExtensionNotPresent         Result = -7
	ErrorFeatureNotPresent           Result = -8
	ErrorIncompatibleDriver          Result = -9
	ErrorTooManyObjects              Result = -10
	ErrorFormatNotSupported          Result = -11
	ErrorFragmentedPool              Result = -12
	ErrorUnknown                     Result = -13
	ErrorValidationFailed            Result = -1000011001
	ErrorOutOfPoolMemory             Result = -1000069000
	ErrorInvalidExternalHandle       Result = -1000072003
	ErrorInvalidOpaqueCaptureAddress Result = -1000257000
	ErrorFragmentation               Result = -1000161000
	PipelineCompileRequired          Result = 1000297000
	ErrorNotPermitted                Result = -1000174001
)

type SampleCountFlags uint32

const (
	SampleCount1Bit  SampleCountFlags = 1 << 0
	SampleCount2Bit  SampleCountFlags = 1 << 1
	SampleCount4Bit  SampleCountFlags = 1 << 2
	SampleCount8Bit  SampleCountFlags = 1 << 3
	SampleCount16Bit SampleCountFlags = 1 << 4
	SampleCount32Bit SampleCountFlags = 1 << 5
	SampleCount64Bit SampleCountFlags = 1 << 6
)

type Sampler uint64

type ScopeKHR int32

const (
	ScopeDeviceKHR      ScopeKHR = 1
	ScopeWorkgroupKHR   ScopeKHR = 2
	ScopeSubgroupKHR    ScopeKHR = 3
	ScopeQueueFamilyKHR ScopeKHR = 5
)

type Semaphore uint64

type SemaphoreCreateFlags uint32

type SemaphoreCreateInfo struct {
	_     linked
	SType StructureType
	Next  unsafe.Pointer
	Flags SemaphoreCreateFlags
}

func (*SemaphoreCreateInfo) structureType() StructureType { return 9 }

type SemaphoreType int32

const (
	SemaphoreTypeBinary   SemaphoreType = 0
	SemaphoreTypeTimeline SemaphoreType = 1
)

type SemaphoreTypeCreateInfo struct {
	_             linked
	SType         StructureType
	Next          unsafe.Pointer
	SemaphoreType SemaphoreType
	InitialValue  uint64
}

func (*SemaphoreTypeCreateInfo) structureType() StructureType { return 1000207002 }

type SemaphoreWaitFlags uint32

const (
	SemaphoreWaitAnyBit SemaphoreWaitFlags = 1 << 0
)

type SemaphoreWaitInfo struct {
	_              linked
	SType          StructureType
	Next           unsafe.Pointer
	Flags          SemaphoreWaitFlags
	SemaphoreCount uint32
	Semaphores     *Semaphore
	Values         *uint64
}

func (*SemaphoreWaitInfo) structureType() StructureType { return 1000207004 }

type ShaderCorePropertiesFlagsAMD uint32

type ShaderFloatControlsIndependence int32

const (
	ShaderFloatControlsIndependence32BitOnly ShaderFloatControlsIndependence = 0
	ShaderFloatControlsIndependenceAll       ShaderFloatControlsIndependence = 1
	ShaderFloatControlsIndependenceNone      ShaderFloatControlsIndependence = 2
)

type ShaderModule uint64

type ShaderModuleCreateFlags uint32

type ShaderModuleCreateInfo struct {
	_        linked
	SType    StructureType
	Next     unsafe.Pointer
	Flags    ShaderModuleCreateFlags
	CodeSize uintptr
	Code     *uint32
}

func (*ShaderModuleCreateInfo) structureType() StructureType { return 16 }

type ShaderStageFlags uint32

const (
	ShaderStageVertexBit                 ShaderStageFlags = 1 << 0
	ShaderStageTessellationControlBit    ShaderStageFlags = 1 << 1
	ShaderStageTessellationEvaluationBit ShaderStageFlags = 1 << 2
	ShaderStageGeometryBit               ShaderStageFlags = 1 << 3
	ShaderStageFragmentBit               ShaderStageFlags = 1 << 4
	ShaderStageComputeBit                ShaderStageFlags = 1 << 5
	ShaderStageAllGraphics               ShaderStageFlags = 0x0000001F
	ShaderStageAll                       ShaderStageFlags = 0x7FFFFFFF
)

type SharingMode int32

const (
	SharingModeExclusive  SharingMode = 0
	SharingModeConcurrent SharingMode = 1
)

type SpecializationInfo struct {
	_             structs.HostLayout
	MapEntryCount uint32
	MapEntries    *SpecializationMapEntry
	DataSize      uintptr
	Data          unsafe.Pointer
}

type SpecializationMapEntry struct {
	_          structs.HostLayout
	ConstantID uint32
	Offset     uint32
	Size       uintptr
}

type StructureType int32

type SubgroupFeatureFlags uint32

const (
	SubgroupFeatureBasicBit           SubgroupFeatureFlags = 1 << 0
	SubgroupFeatureVoteBit            SubgroupFeatureFlags = 1 << 1
	SubgroupFeatureArithmeticBit      SubgroupFeatureFlags = 1 << 2
	SubgroupFeatureBallotBit          SubgroupFeatureFlags = 1 << 3
	SubgroupFeatureShuffleBit         SubgroupFeatureFlags = 1 << 4
	SubgroupFeatureShuffleRelativeBit SubgroupFeatureFlags = 1 << 5
	SubgroupFeatureClusteredBit       SubgroupFeatureFlags = 1 << 6
	SubgroupFeatureQuadBit            SubgroupFeatureFlags = 1 << 7
	SubgroupFeatureRotateBit          SubgroupFeatureFlags = 1 << 9
	SubgroupFeatureRotateClusteredBit SubgroupFeatureFlags = 1 << 10
)

type SubmitInfo struct {
	_                    linked
	SType                StructureType
	Next                 unsafe.Pointer
	WaitSemaphoreCount   uint32
	WaitSemaphores       *Semaphore
	WaitDstStageMask     *PipelineStageFlags
	CommandBufferCount   uint32
	CommandBuffers       *CommandBuffer
	SignalSemaphoreCount uint32
	SignalSemaphores     *Semaphore
}

func (*SubmitInfo) structureType() StructureType { return 4 }

type TimelineSemaphoreSubmitInfo struct {
	_                         linked
	SType                     StructureType
	Next                      unsafe.Pointer
	WaitSemaphoreValueCount   uint32
	WaitSemaphoreValues       *uint64
	SignalSemaphoreValueCount uint32
	SignalSemaphoreValues     *uint64
}

func (*TimelineSemaphoreSubmitInfo) structureType() StructureType { return 1000207003 }

type ValidationFeatureDisableEXT int32

const (
	ValidationFeatureDisableAllEXT                   ValidationFeatureDisableEXT = 0
	ValidationFeatureDisableShadersEXT               ValidationFeatureDisableEXT = 1
	ValidationFeatureDisableThreadSafetyEXT          ValidationFeatureDisableEXT = 2
	ValidationFeatureDisableApiParametersEXT         ValidationFeatureDisableEXT = 3
	ValidationFeatureDisableObjectLifetimesEXT       ValidationFeatureDisableEXT = 4
	ValidationFeatureDisableCoreChecksEXT            ValidationFeatureDisableEXT = 5
	ValidationFeatureDisableUniqueHandlesEXT         ValidationFeatureDisableEXT = 6
	ValidationFeatureDisableShaderValidationCacheEXT ValidationFeatureDisableEXT = 7
)

type ValidationFeatureEnableEXT int32

const (
	ValidationFeatureEnableGpuAssistedEXT                   ValidationFeatureEnableEXT = 0
	ValidationFeatureEnableGpuAssistedReserveBindingSlotEXT ValidationFeatureEnableEXT = 1
	ValidationFeatureEnableBestPracticesEXT                 ValidationFeatureEnableEXT = 2
	ValidationFeatureEnableDebugPrintfEXT                   ValidationFeatureEnableEXT = 3
	ValidationFeatureEnableSynchronizationValidationEXT     ValidationFeatureEnableEXT = 4
)

type ValidationFeaturesEXT struct {
	_                              linked
	SType                          StructureType
	Next                           unsafe.Pointer
	EnabledValidationFeatureCount  uint32
	EnabledValidationFeatures      *ValidationFeatureEnableEXT
	DisabledValidationFeatureCount uint32
	DisabledValidationFeatures     *ValidationFeatureDisableEXT
}

func (*ValidationFeaturesEXT) structureType() StructureType { return 1000247000 }

type WriteDescriptorSet struct {
	_               linked
	SType           StructureType
	Next            unsafe.Pointer
	DstSet          DescriptorSet
	DstBinding      uint32
	DstArrayElement uint32
	DescriptorCount uint32
	DescriptorType  DescriptorType
	ImageInfo       *DescriptorImageInfo
	BufferInfo      *DescriptorBufferInfo
	TexelBufferView *BufferView
}

func (*WriteDescriptorSet) structureType() StructureType { return 35 }

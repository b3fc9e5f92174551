package vulkan

import (
	"errors"
	"strings"
	"sync"

	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

const maxComplaints = 8

// complaints holds the validation layer's messages until a call returns them.
var complaints struct {
	sync.Mutex
	messages []string
}

var onComplaint = sync.OnceValue(func() uintptr {
	return native.Callback(func(_, _, data, _ uintptr) uintptr {
		complaints.Lock()
		defer complaints.Unlock()
		if len(complaints.messages) < maxComplaints {
			message := native.Pointer[vk.DebugUtilsMessengerCallbackDataEXT](data).Message
			complaints.messages = append(complaints.messages, native.GoString(message))
		}
		return 0
	})
})

// askForValidation adds the layer, with its checks of synchronisation, and returns the extensions to add.
func askForValidation(info *vk.InstanceCreateInfo) []string {
	info.EnabledLayerCount, info.EnabledLayerNames = vk.Strings([]string{"VK_LAYER_KHRONOS_validation"})
	vk.Chain(&info.Next, &vk.ValidationFeaturesEXT{
		EnabledValidationFeatureCount: 1,
		EnabledValidationFeatures:     new(vk.ValidationFeatureEnableSynchronizationValidationEXT),
	})
	return []string{"VK_EXT_debug_utils", "VK_EXT_validation_features"}
}

func (in *instance) listen() error {
	return in.CreateDebugUtilsMessengerEXT(in.handle, vk.New(&vk.DebugUtilsMessengerCreateInfoEXT{
		MessageSeverity: vk.DebugUtilsMessageSeverityWarningBitEXT | vk.DebugUtilsMessageSeverityErrorBitEXT,
		MessageType:     vk.DebugUtilsMessageTypeValidationBitEXT,
		UserCallback:    onComplaint(),
	}), &in.messenger)
}

// Check implements engine.Backend.
func (in *instance) Check() error {
	if in.messenger == 0 {
		return nil
	}
	complaints.Lock()
	defer complaints.Unlock()
	if len(complaints.messages) == 0 {
		return nil
	}
	err := errors.New("the Vulkan validation layer reports:\n" + strings.Join(complaints.messages, "\n"))
	complaints.messages = nil
	return err
}

//lint:file-ignore SA1019 Libraries still use the headers of package reflect.

package meaning

import (
	"reflect"
	"sync"
	"unsafe"
)

//kiln:kernel
func Arithmetic(i int, out []int64) {
	var room [40]byte
	for j := range room {
		room[j] = byte(j*7 + i)
	}
	other := []byte("0123456789abcdefghijklmnopqrstuvwxyzABCD")
	data := room[i%5:]
	if i%2 == 0 {
		data = other[i%7:]
	}
	start := unsafe.Pointer(unsafe.SliceData(data))
	sum := int64(*(*uint32)(unsafe.Add(start, i%9)))
	for p := uintptr(start); p < uintptr(start)+16; p += 4 {
		sum = sum*3 + int64(*(*uint16)(unsafe.Pointer(p)))
	}
	*(*uint64)(unsafe.Pointer(&data[3])) = uint64(i) * 0x0101010101010101
	words := unsafe.Slice((*uint16)(start), 5)
	wide := (*[1 << 20]uint8)(start)[:4:4]
	pair := twoFields{1, int64(i)}
	second := (*int64)(unsafe.Pointer(uintptr(unsafe.Pointer(&pair)) + unsafe.Offsetof(pair.b)))
	type header struct {
		start  unsafe.Pointer
		length uint
	}
	seen := *(*header)(unsafe.Pointer(&data))
	sum += int64(*(*uint16)(unsafe.Add(seen.start, seen.length-2)))
	sum += textSum(*(*[]byte)(unsafe.Pointer(&struct {
		text     string
		capacity int
	}{"header"[i%4:], 6 - i%4})))
	out[i] = weigh(sum, int64(words[i%5]), textSum(wide), *second, textSum(unsafe.String(&data[1], 6)),
		textSum(*(*string)(unsafe.Pointer(&data))), textSum(unsafe.Slice(unsafe.StringData("constant"), i%8)))
}

var (
	scratchPool = sync.Pool{New: func() any { return new([4]int64) }}
	pointerPool = &sync.Pool{New: func() any { return new(int64) }}
	tableLock   sync.RWMutex
)

//kiln:kernel
func Synchronised(i int, out []int64) {
	tableLock.RLock()
	defer tableLock.RUnlock()
	scratch, one := scratchPool.Get().(*[4]int64), pointerPool.Get().(*int64)
	defer scratchPool.Put(scratch)
	defer pointerPool.Put(one)
	*scratch, *one = [4]int64{}, 1
	var state struct {
		sync.Mutex
		once sync.Once
		own  sync.Pool
	}
	for n := range i {
		state.Lock()
		state.once.Do(func() { scratch[i%4] += int64(n) + *one })
		state.Unlock()
	}
	out[i] = weigh(scratch[:]...) + number(state.own.Get() == nil)
}

//kiln:kernel
func Headers(i int, out []int64) {
	text := "0123456789abcdefghij"[i%7:]
	var bytes []byte
	from, to := (*reflect.StringHeader)(unsafe.Pointer(&text)), (*reflect.SliceHeader)(unsafe.Pointer(&bytes))
	to.Data, to.Len, to.Cap = from.Data+1, from.Len-1, from.Len-1
	var words []uint32
	wide := (*reflect.SliceHeader)(unsafe.Pointer(&words))
	wide.Data, wide.Len, wide.Cap = to.Data, 2, 2
	type header struct {
		start  unsafe.Pointer
		length int
	}
	room := [8]byte{1, 2, byte(i), 4}
	made := *(*string)(unsafe.Pointer(&header{unsafe.Pointer(&room[1]), i % 6}))
	out[i] = weigh(textSum(bytes), int64(words[i%2]), textSum(made), int64(to.Data-from.Data))
}

var lateCubes = sync.OnceValue(func() (table [8]int64) {
	for n := range table {
		table[n] = int64(n * n * n)
	}
	return table
})

//kiln:kernel
func OnceValues(i int, out []int64) {
	calls := 0
	both := sync.OnceValues(func() (int, int) { calls++; return i, 10 / (i % 4) })
	count := sync.OnceFunc(func() { calls += 100 })
	for range i % 3 {
		count()
		attempt(func() {
			a, b := both()
			out[i] += int64(a + b)
		})
	}
	out[i] = weigh(out[i], int64(calls), lateCubes()[i%8])
}

//kiln:kernel
func CopiesDiffer(i int, out []int64) {
	room := [40]byte{1, byte(i)}
	text := string(room[i%4:])
	again := string(room[i%4:])
	out[i] = weigh(number(unsafe.StringData(text) == unsafe.StringData(again)), number(uintptr(unsafe.Pointer(unsafe.StringData(text))) == uintptr(unsafe.Pointer(&room[i%4]))))
}

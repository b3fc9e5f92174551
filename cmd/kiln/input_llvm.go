package main

func init() {
	registerFormat(&format{name: "LLVM text", weak: true, match: func([]byte) bool { return true }})
}

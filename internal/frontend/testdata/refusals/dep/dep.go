package dep

var Exported = [2]int{1, 2}

func Lookup(i int) int { return Exported[i] } // ERROR "package variable Exported may change: it is exported"

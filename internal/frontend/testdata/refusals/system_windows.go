package refusals

func init() { setElsewhere = 1 }

//kiln:kernel
func OnWindows(i int) {} // ERROR "built for only some systems"

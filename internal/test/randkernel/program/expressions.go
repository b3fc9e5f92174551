package program

// expr returns a value that is not a constant, so that no operation on it is a compile-time error.
func (g *generator) expr(t *typ, depth int) *node {
	if depth <= 0 || g.chance(15) {
		return g.leaf(t, depth)
	}
	depth--
	return g.choose(
		choice{"operation", 16, func() *node {
			switch {
			case t.is(integer):
				return g.integerOperation(t, depth)
			case t.is(float):
				return g.floatOperation(t, depth)
			case t.is(boolean):
				return g.condition(depth)
			}
			return g.composite(t, func(part *typ) *node { return g.operand(part, depth) })
		}},
		choice{"generic call", 1, func() *node {
			return expr(t, "pick(#, #, #)", g.expr(boolType, depth), g.expr(t, depth), g.operand(t, depth))
		}},
		choice{"slice element", 1, func() *node {
			s := g.reference(sliceOf(t), g.level, true)
			if s == nil {
				return nil
			}
			return expr(t, "at(#, int(#) % 8)", s, g.integer(depth))
		}},
		choice{"call in an expression", 3, func() *node { return g.pureCall(t, depth) }},
	)
}

func (g *generator) operand(t *typ, depth int) *node {
	if g.chance(30) {
		return g.literal(t)
	}
	return g.expr(t, depth)
}

func (g *generator) integer(depth int) *node { return g.expr(g.integerType(), depth) }

func (g *generator) leaf(t *typ, depth int) *node {
	// Data has negative and large values, which counters seldom do.
	data := g.chance(60)
	usable := func(p place) bool { return !data || p.root.bounds == nil }
	if p := g.place(func(p place) bool { return p.typ.name == t.name && usable(p) }); p != nil && g.chance(85) {
		return expr(t, "#", p.build(depth))
	}
	p := g.place(func(p place) bool { return p.typ.is(integer) && usable(p) })
	switch n := expr(p.typ, "#", p.build(depth)); {
	case t.is(boolean):
		return expr(t, "(# & # == 0)", n, 1+g.IntN(3))
	case t.is(scalar):
		return expr(t, "#(#)", t, n)
	}
	return g.literal(t)
}

// binary puts a constant, if there is one, on either side.
func (g *generator) binary(result, t *typ, format string, depth int) *node {
	x, y := g.expr(t, depth), g.operand(t, depth)
	if g.chance(30) {
		x, y = y, x
	}
	return expr(result, format, x, y)
}

func (g *generator) integerOperation(t *typ, depth int) *node {
	x := func() *node { return g.expr(t, depth) }
	shift := oneOf(g, "<<", ">>")
	return g.choose(
		choice{"add, subtract, multiply", 8, func() *node { return g.binary(t, t, oneOf(g, "(# + #)", "(# - #)", "(# * #)"), depth) }},
		choice{"bitwise operation", 4, func() *node { return g.binary(t, t, oneOf(g, "(# & #)", "(# | #)", "(# ^ #)", "(# &^ #)"), depth) }},
		choice{"negate, complement", 1, func() *node { return expr(t, oneOf(g, "(-#)", "(^#)"), x()) }},
		choice{"integer min, max", 2, func() *node { return g.binary(t, t, oneOf(g, "min(#, #)", "max(#, #)"), depth) }},
		choice{"division", 3, func() *node {
			return g.binary(t, t, oneOf(g, "(# / (# | 1))", "(# % (# | 1))", "(# / max(#, 2))"), depth)
		}},
		choice{"division by a constant", 3, func() *node { return expr(t, "(# # #)", x(), oneOf(g, "/", "%"), oneOf(g, 1, 2, 2, 3, 4, 7, 10, 64)) }},
		choice{"shift by a constant", 2, func() *node { return expr(t, "(# # #)", x(), shift, oneOf(g, g.IntN(t.bits), t.bits-1, g.IntN(70))) }},
		choice{"shift", 3, func() *node {
			return expr(t, oneOf(g, "(# # uint8(#))", "(# # uint64(#))", "(# # (# & 7))", "(# # (# & 63))"), x(), shift, g.integer(depth))
		}},
		choice{"integer conversion", 5, func() *node { return expr(t, "#(#)", t, g.integer(depth)) }},
		choice{"float to integer", 1, func() *node { return expr(t, "#(whole(#))", t, g.expr(oneOf(g, floatTypes...), depth)) }},
		choice{"wrapping index arithmetic", 2, func() *node { return expr(t, "#(#)", t, g.wild()) }},
		choice{"length, capacity", 1, func() *node {
			return g.withSlice(true, func(s *node, _ *typ) *node { return expr(t, "#(#(#))", t, oneOf(g, "len", "cap"), s) })
		}},
		choice{"math/bits", 1, func() *node {
			name, width := oneOf(g, "OnesCount", "LeadingZeros", "TrailingZeros", "Len", "Reverse"), oneOf(g, 8, 16, 32, 64)
			return expr(t, "#(bits.##(uint#(#)))", t, name, width, width, x())
		}},
	)
}

func (g *generator) floatOperation(t *typ, depth int) *node {
	x := func() *node { return g.expr(t, depth) }
	return g.choose(
		choice{"float add, subtract", 6, func() *node { return g.binary(t, t, oneOf(g, "(# + #)", "(# - #)"), depth) }},
		choice{"float multiply", 4, func() *node { return g.binary(t, t, "tame("+t.name+"(# * #))", depth) }},
		choice{"float scale", 1, func() *node { return expr(t, "tame(#(# / #))", t, x(), oneOf(g, 2, -8)) }},
		choice{"float min, max", 2, func() *node { return g.binary(t, t, oneOf(g, "min(#, #)", "max(#, #)"), depth) }},
		choice{"float function", 3, func() *node {
			return expr(t, "(#(#))", oneOf(g, "-", "gpu.Abs", "gpu.Floor", "gpu.Ceil", "gpu.Trunc", "gpu.RoundToEven"), x())
		}},
		choice{"fused multiply-add", 1, func() *node { return expr(t, "tame(gpu.FMA(#, #, #))", x(), g.operand(t, depth), x()) }},
		choice{"infinity", 1, func() *node { return expr(t, "(# + gpu.Inf[#](#))", x(), t, g.IntN(2)-1) }},
		choice{"integer to float", 3, func() *node { return expr(t, "#(#)", t, g.integer(depth)) }},
		choice{"float conversion", 2, func() *node { return expr(t, "tame(#(#))", t, g.expr(oneOf(g, floatTypes...), depth)) }},
		choice{"small float", 1, func() *node {
			return expr(t, "gpu.Convert[#](gpu.Convert[gpu.#](#))", t, oneOf(g, "Float16", "BFloat16", "Float8E4M3", "Float8E5M2"), x())
		}},
		choice{"complex number", 1, func() *node {
			return expr(t, "#(complex(#, #) - complex(#, 1))", oneOf(g, "real", "imag"), x(), x(), x())
		}},
	)
}

func (g *generator) condition(depth int) *node {
	order := "(# " + oneOf(g, "<", "<=", ">", ">=", "==", "!=") + " #)"
	return g.choose(
		choice{"integer comparison", 6, func() *node { return g.binary(boolType, g.integerType(), order, depth) }},
		choice{"affine comparison", 4, func() *node { return expr(boolType, order, g.affine(1).text, g.wild()) }},
		choice{"float comparison", 2, func() *node { return g.binary(boolType, oneOf(g, floatTypes...), order, depth) }},
		choice{"equality of any type", 1, func() *node { return g.binary(boolType, g.plainType(), oneOf(g, "(# == #)", "(# != #)"), depth) }},
		choice{"and, or", 4, func() *node { return g.binary(boolType, boolType, oneOf(g, "(# && #)", "(# || #)"), depth) }},
		choice{"not", 1, func() *node { return expr(boolType, "(!#)", g.expr(boolType, depth)) }},
		choice{"pointer comparison", 1, func() *node {
			t := g.referenceType(pointer, false)
			if t == nil {
				return nil
			}
			return expr(boolType, "(# == #)", g.reference(t, g.level, false), g.reference(t, g.level, false))
		}},
	)
}

// digest returns a uint64 from one of the numbers in v.
func (g *generator) digest(v *node, t *typ) *node {
	switch {
	case t.is(integer):
		return text("uint64(#)", v)
	case t.is(float):
		return text("floatBits(#)", v)
	case t.is(boolean):
		return text("pick[uint64](#, 1, 2)", v)
	case t.is(array):
		return g.digest(text("#[#]", v, g.IntN(t.length)), t.elem)
	case t.is(pointer):
		return g.digest(text("(*#)", v), t.elem)
	case t.is(slice):
		return g.digest(text("at(#, #)", v, g.IntN(3)), t.elem)
	}
	i := g.IntN(len(t.fields))
	return g.digest(text("#.F#", v, i), t.fields[i])
}

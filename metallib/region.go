package metallib

import (
	"maps"
	"slices"
)

// maxSharedGroup bounds a metadata group that several functions use, since each user costs its size again.
const maxSharedGroup = 1024

// readRegion finds each function's piece of one region.
func (l *Library) readRegion(region int, whole *Blob) error {
	users := map[int64][]*Function{}
	for _, f := range l.Functions {
		if !f.layout.hasPiece(region, whole.size) {
			continue
		}
		offset := f.layout.offsets[region]
		if offset < 0 || offset >= whole.size {
			return errorAt(f.layout.offset, "function %q points %d bytes into %s, which has %d", f.Name, uint64(offset), regionNames[region], whole.size)
		}
		users[offset] = append(users[offset], f)
	}
	starts := append(slices.Sorted(maps.Keys(users)), whole.size)
	c := whole.cursor("")
	var pieces []*span
	for i, start := range starts[:len(starts)-1] {
		// Ending each piece where the next begins keeps the work linear.
		c.at, c.end = whole.offset+start, whole.offset+starts[i+1]
		if region == moduleRegion {
			pieces = append(pieces, readModule(c, users[start]))
		} else {
			pieces = append(pieces, readMetadata(c, region, users[start]))
		}
		if c.err != nil {
			return c.err
		}
	}
	var err error
	l.layout.regionGaps[region], err = gapsIn(whole, pieces)
	return err
}

func (s *functionLayout) hasPiece(region int, regionSize int64) bool {
	if !s.has("OFFT") {
		return false
	}
	if region == moduleRegion && s.has("MDSZ") {
		return s.moduleSize != 0
	}
	return regionSize > 0
}

func readMetadata(c *cursor, region int, users []*Function) *span {
	c.what = regionNames[region]
	g := &storedGroup{span: span{offset: c.at}}
	g.tags, g.bias = c.group()
	g.size = c.at - g.offset
	if len(users) > 1 && g.size > maxSharedGroup {
		c.fail(g.offset, "functions share a metadata group of %d bytes, and the limit for that is %d", g.size, maxSharedGroup)
		return nil
	}
	for _, f := range users {
		f.layout.groups[region] = g
		*f.metadata(region) = slices.Clone(g.tags)
	}
	return &g.span
}

func (f *Function) metadata(region int) *[]Tag {
	if region == publicRegion {
		return &f.Public
	}
	return &f.Private
}

func readModule(c *cursor, users []*Function) *span {
	c.what = "a module"
	size := users[0].layout.moduleSize
	if !users[0].layout.has("MDSZ") {
		size = unstatedModuleSize(*c)
	}
	module := c.blob(size)
	for _, f := range users {
		if f.layout.has("MDSZ") && f.layout.moduleSize != size {
			c.fail(f.layout.offset, "functions %q and %q share a module and disagree about its size", users[0].Name, f.Name)
			break
		}
		f.Module, f.layout.module = module, module
	}
	return &module.span
}

// unstatedModuleSize measures a module of the oldest libraries, which have no MDSZ.
func unstatedModuleSize(c cursor) int64 {
	room := c.end - c.at
	if bitcode, ok := readWrapper(&c); ok {
		return min(padded(bitcode.end()), room)
	}
	return room
}

package metallib

import (
	"fmt"
	"iter"
	"slices"
)

const endTag = "ENDT"

// lengthSize returns how many bytes state the length of a tag.
func lengthSize(name string) int64 {
	if name == "SARC" || name == "RBUF" || name == "SBUF" {
		return 4
	}
	return 2
}

// tagRun yields the name and length of each tag up to ENDT, with the cursor at the tag's data.
// The loop's body must consume that data.
func (c *cursor) tagRun() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for {
			name := string(c.bytes(4))
			if name == endTag {
				return
			}
			length := int64(c.uint(lengthSize(name)))
			if c.err != nil || !yield(name, length) {
				return
			}
		}
	}
}

func (c *cursor) tags() []Tag {
	var tags []Tag
	for name, length := range c.tagRun() {
		tags = append(tags, Tag{name, c.bytes(length)})
	}
	return tags
}

// group reads a size and a run of tags. Writers disagree about the size, so it is not relied on:
// bias is what they added to the group's true length.
func (c *cursor) group() (tags []Tag, bias uint32) {
	start := c.at
	stated := c.u32()
	tags = c.tags()
	return tags, stated - uint32(c.at-start)
}

// exclusiveBias is the bias of a size that leaves out its own four bytes.
const exclusiveBias = 1<<32 - 4

func appendTags(out []byte, tags []Tag) ([]byte, error) {
	for _, t := range tags {
		size := lengthSize(t.Name)
		if len(t.Name) != 4 || t.Name == endTag {
			return nil, fmt.Errorf("%q cannot be the name of a tag", t.Name)
		}
		if limit := int64(1)<<(8*size) - 1; int64(len(t.Data)) > limit {
			return nil, fmt.Errorf("tag %q has %d bytes, and the limit is %d", t.Name, len(t.Data), limit)
		}
		out = append(out, t.Name...)
		out = append(out, le.AppendUint32(nil, uint32(len(t.Data)))[:size]...)
		out = append(out, t.Data...)
	}
	return append(out, endTag...), nil
}

func encodeGroup(tags []Tag, bias uint32) ([]byte, error) {
	out, err := appendTags(make([]byte, 4), tags)
	if err == nil {
		le.PutUint32(out, uint32(len(out))+bias)
	}
	return out, err
}

func findTag(tags []Tag, name string) ([]byte, bool) {
	if i := slices.IndexFunc(tags, func(t Tag) bool { return t.Name == name }); i >= 0 {
		return tags[i].Data, true
	}
	return nil, false
}

func tagNames(tags []Tag) []string {
	names := make([]string, len(tags))
	for i, t := range tags {
		names[i] = t.Name
	}
	return names
}

// inOrder arranges tags as order names them. The rest follow, in the order given.
func inOrder(tags []Tag, order []string) []Tag {
	places := map[string][]int{}
	for i, name := range order {
		places[name] = append(places[name], i)
	}
	arranged := make([]Tag, len(order), len(order)+len(tags))
	used := make([]bool, len(order))
	for _, t := range tags {
		if free := places[t.Name]; len(free) > 0 {
			arranged[free[0]], used[free[0]], places[t.Name] = t, true, free[1:]
		} else {
			arranged, used = append(arranged, t), append(used, true)
		}
	}
	kept := arranged[:0]
	for i, t := range arranged {
		if used[i] {
			kept = append(kept, t)
		}
	}
	return kept
}

func int64s(values ...int64) []byte {
	var out []byte
	for _, v := range values {
		out = le.AppendUint64(out, uint64(v))
	}
	return out
}

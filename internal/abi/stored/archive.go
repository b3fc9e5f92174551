// Package stored is the format of what "kiln gen" keeps beside the launchers.
//
// Each kernel has an [Archive] with its IR and a summary of its [Sources]. Neither has line numbers,
// so that they change only when the kernel does: a place is the number of a token in a
// declaration. One table of [Lines] serves all the kernels of a generated file.
package stored

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/gokiln/kiln/internal/abi/plain"
	"github.com/gokiln/kiln/ir"
)

// Format changes whenever a launcher or a stored file of the last release would be misread.
const Format = 2

// An Archive is a gzip file of several members, so that a launch unpacks only those that it needs.
// The first is a line with the packed sizes of the others, and then the [Sources], both in JSON.
// Each instance of the kernel follows as two more: its IR as text, with [relative] numbers, and a
// table of the places that the text refers to. Those of later instances are edits of earlier ones.
type Archive struct {
	summary []byte
	packed  []string // the other members
}

// Members returns what the archive of a kernel holds, given its [Sources] as JSON.
// Locate finds the token at a place, if it can.
func Members(summary []byte, instances []*ir.Kernel, locate func(*ir.Pos) (Token, bool)) [][]byte {
	members := [][]byte{append(summary, '\n')}
	for _, k := range instances {
		numbered, places := numberPlaces(k, locate)
		members = append(members, relative([]byte(numbered.String())), places)
	}
	return members
}

// Pack returns the bytes of an archive.
func Pack(members [][]byte) []byte {
	var rest []byte
	var sizes []int
	var editors [2]editor // of the IR, and of the places
	for i, member := range members[1:] {
		packed := pack(editors[i%2].add(member))
		rest, sizes = append(rest, packed...), append(sizes, len(packed))
	}
	return append(pack(fmt.Appendf(nil, "%s\n%s", plain.Write(sizes), members[0])), rest...)
}

func pack(member []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // only a bad level is an error
	w.Write(member)                                            // a buffer takes any write
	w.Close()
	return packed.Bytes()
}

// Open reads an archive's first member, and unpacks no IR yet.
func Open(packed string) (*Archive, error) {
	first, rest, err := unpack(packed)
	if err != nil {
		return nil, err
	}
	index, summary, _ := bytes.Cut(first, []byte("\n"))
	var sizes []uint
	if err := plain.Read(string(index), &sizes); err != nil {
		return nil, damaged(err)
	}
	a := &Archive{summary: summary}
	for _, size := range sizes {
		if size > uint(len(rest)) {
			return nil, damaged(io.ErrUnexpectedEOF)
		}
		a.packed, rest = append(a.packed, rest[:size]), rest[size:]
	}
	if len(sizes) == 0 || len(sizes)%2 != 0 || rest != "" {
		return nil, damaged(errors.New("its members are not those that it lists"))
	}
	return a, nil
}

func damaged(cause error) error {
	return fmt.Errorf(`the stored IR is damaged (%w); run "kiln gen"`, cause)
}

// maxMember is the most that ir.Parse reads.
const maxMember = 1 << 28

var errHugeMember = damaged(fmt.Errorf("a member is past the limit of %d MiB", maxMember>>20))

// unpack returns the contents of the member at the start of packed, and what follows that member.
func unpack(packed string) (member []byte, rest string, err error) {
	in := strings.NewReader(packed)
	r, err := gzip.NewReader(in)
	if err != nil {
		return nil, "", damaged(err)
	}
	r.Multistream(false)
	member, err = io.ReadAll(io.LimitReader(r, maxMember+1))
	if err != nil {
		return nil, "", damaged(err)
	}
	if len(member) > maxMember {
		return nil, "", errHugeMember
	}
	return member, packed[len(packed)-in.Len():], nil
}

// member returns the contents of one of those that follow the summary.
func (a *Archive) member(i int) ([]byte, error) { return a.memberWithin(i, deepestEdits) }

func (a *Archive) memberWithin(i, depth int) ([]byte, error) {
	member, _, err := unpack(a.packed[i])
	if err != nil || i < 2 {
		return member, err
	}
	instance, edits := cutModel(member)
	if instance < 0 || instance >= i/2 || depth == 0 {
		return nil, damaged(errors.New("an instance has no model among the earlier ones"))
	}
	model, err := a.memberWithin(2*instance+i%2, depth-1)
	if err != nil {
		return nil, err
	}
	return edited(edits, model)
}

// Members unpacks the whole archive.
func (a *Archive) Members() ([][]byte, error) {
	members := [][]byte{a.summary}
	for i := range a.packed {
		member, err := a.member(i)
		if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	return members, nil
}

// Sources returns what the kernel was compiled from.
func (a *Archive) Sources() (*Sources, error) {
	sources := &Sources{}
	if err := plain.Read(string(a.summary), sources); err != nil {
		return nil, damaged(err)
	}
	return sources, nil
}

// Instances returns how many instances of the kernel there are.
func (a *Archive) Instances() int { return len(a.packed) / 2 }

// Instance returns the verified IR of one instance, with its places on the given lines.
func (a *Archive) Instance(number int, lines Lines) (*ir.Kernel, error) {
	text, err := a.member(2 * number)
	if err != nil {
		return nil, err
	}
	places, err := a.member(2*number + 1)
	if err != nil {
		return nil, err
	}
	kernels, err := ir.Parse("stored IR", absolute(text))
	if err == nil {
		err = restorePlaces(kernels[0], places, lines)
	}
	if err != nil {
		return nil, damaged(err)
	}
	return kernels[0], nil
}

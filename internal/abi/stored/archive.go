// Package stored is the format of what "kiln gen" keeps beside the launchers.
//
// Each kernel has an [Archive] with its IR and a summary of its [Sources]. Neither has line numbers,
// so that they change only when the kernel does: a place is the number of a token in a
// declaration. One table of [Lines] serves all the kernels of a generated file.
package stored

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/gokiln/kiln/ir"
)

// Format changes whenever a launcher or a stored file of the last release would be misread.
const Format = 2

// An Archive is a zip file. Its first member is sources.json. Each instance of the kernel follows
// as two more: NAME.kir is its IR as text, and NAME.csv lists the places that the text refers to.
type Archive struct{ members []*zip.File }

// A Member is one file of an archive.
type Member struct {
	Name string
	Data []byte
}

// Members returns what the archive of a kernel holds. Locate finds the token at a place, if it can.
func Members(sources *Sources, instances []*ir.Kernel, locate func(*ir.Pos) (Token, bool)) []Member {
	summary, _ := json.MarshalIndent(sources, "", "\t") // strings always encode
	members := []Member{{"sources.json", summary}}
	for _, k := range instances {
		numbered, places := numberPlaces(k, locate)
		members = append(members, Member{k.Name + ".kir", []byte(numbered.String())}, Member{k.Name + ".csv", places})
	}
	return members
}

// Pack returns the bytes of an archive.
func Pack(members []Member) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, m := range members {
		w, err := archive.Create(m.Name)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(m.Data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}

// Open reads an archive's list of members, and unpacks none of them yet.
func Open(packed string) (*Archive, error) {
	r, err := zip.NewReader(strings.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, damaged(err)
	}
	if len(r.File) < 3 || len(r.File)%2 == 0 {
		return nil, damaged(errors.New("a member is missing"))
	}
	return &Archive{r.File}, nil
}

func damaged(cause error) error {
	return fmt.Errorf(`the stored IR is damaged (%w); run "kiln gen"`, cause)
}

// maxMember is the most that ir.Parse reads.
const maxMember = 1 << 28

func unpack(member *zip.File) ([]byte, error) {
	if member.UncompressedSize64 > maxMember {
		return nil, damaged(fmt.Errorf("%s is past the limit of %d MiB", member.Name, maxMember>>20))
	}
	r, err := member.Open()
	if err != nil {
		return nil, damaged(err)
	}
	defer r.Close()
	data := bytes.NewBuffer(make([]byte, 0, member.UncompressedSize64+bytes.MinRead))
	if _, err := io.Copy(data, r); err != nil {
		return nil, damaged(err)
	}
	return data.Bytes(), nil
}

// Members unpacks the whole archive.
func (a *Archive) Members() (members []Member, err error) {
	for _, member := range a.members {
		data, err := unpack(member)
		if err != nil {
			return nil, err
		}
		members = append(members, Member{member.Name, data})
	}
	return members, nil
}

// Sources returns what the kernel was compiled from.
func (a *Archive) Sources() (*Sources, error) {
	data, err := unpack(a.members[0])
	if err != nil {
		return nil, err
	}
	sources := &Sources{}
	if err := json.Unmarshal(data, sources); err != nil {
		return nil, damaged(err)
	}
	return sources, nil
}

// Instances returns how many instances of the kernel there are.
func (a *Archive) Instances() int { return len(a.members) / 2 }

// Instance returns the verified IR of one instance, with its places on the given lines.
func (a *Archive) Instance(number int, lines Lines) (*ir.Kernel, error) {
	code, table := a.members[1+2*number], a.members[2+2*number]
	text, err := unpack(code)
	if err != nil {
		return nil, err
	}
	places, err := unpack(table)
	if err != nil {
		return nil, err
	}
	kernels, err := ir.Parse(code.Name, text)
	if err == nil {
		err = restorePlaces(kernels[0], places, lines)
	}
	if err != nil {
		return nil, damaged(err)
	}
	return kernels[0], nil
}

package stored

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestEditsGiveTheTextBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() []byte {
		letters := make([]byte, random.IntN(200))
		for i := range letters {
			letters[i] = "a1\n\n"[random.IntN(4)]
		}
		return letters
	}
	for range 2000 {
		model, want := text(), text()
		want = slices.Insert(want, random.IntN(len(want)+1), model[random.IntN(len(model)+1):]...)
		if got, err := edited(newModel(linesOf(model)).editsFor(linesOf(want)), model); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%q as edits of %q gave %q, %v", want, model, got, err)
		}
	}
}

func TestAnInstanceCostsOnlyWhatDiffers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var first []byte
	for range 10000 {
		first = fmt.Appendln(first, random.Uint32())
	}
	second := slices.Concat(first[:5000], []byte("another line\n"), first[6000:])
	members := [][]byte{[]byte("{}\n"), first, first, second, first}
	packed := Pack(members)
	if growth := len(packed) - len(Pack(members[:3])); growth > 200 {
		t.Errorf("the second instance takes %d bytes", growth)
	}
	archive, err := Open(string(packed))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := archive.Members(); err != nil || !slices.EqualFunc(got, members, bytes.Equal) {
		t.Errorf("the members have changed (%v)", err)
	}
}

func TestAnInstanceIsEditsOfTheMostAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var kinds [3][]byte
	for i := range 3000 {
		kinds[i%3] = fmt.Appendln(kinds[i%3], random.Uint32())
	}
	members := [][]byte{[]byte("{}\n")}
	for i := range 3 * mostModels {
		kinds[i%3] = fmt.Appendln(kinds[i%3], i) // so that each is most like the latest of its kind
		members = append(members, kinds[i%3], kinds[i%2])
	}
	packed := Pack(members)
	if each := (len(packed) - len(Pack(members[:7]))) / len(members); each > 100 {
		t.Errorf("a later member takes %d bytes", each)
	}
	archive, err := Open(string(packed))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := archive.Members(); err != nil || !slices.EqualFunc(got, members, bytes.Equal) {
		t.Errorf("the members have changed (%v)", err)
	}
}

func TestBadModelsAreDamage(t *testing.T) {
	for _, number := range []string{"", "x", "-1", "1", "2"} {
		whole, edits := string(pack([]byte("a\n"))), string(pack([]byte(modelMark+number+"\n")))
		archive := &Archive{packed: []string{whole, whole, edits, edits}}
		if _, err := archive.Members(); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("the model %q gave %v", number, err)
		}
	}
}

func TestBadCopiesAreDamage(t *testing.T) {
	for _, numbers := range []string{"", "0", "0 3", "-1 1", "2 1", "0 -1", "x 1", "1 9223372036854775807"} {
		if _, err := edited([]byte(copyMark+numbers+"\n"), []byte("a\nb\n")); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("the copy %q gave %v", numbers, err)
		}
	}
}

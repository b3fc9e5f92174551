package plain

import (
	"encoding/json"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
)

type Inner struct {
	Tag  uint32
	Size int64
}

type sample struct {
	Inner
	Name    string
	On      bool
	Tile    [3]int
	Forms   [][]*Inner
	Digests map[string]string
	Next    *Inner
}

func TestValuesComeBackFromWriteAndFromJSON(t *testing.T) {
	survives := func(want sample) bool {
		compact, _ := json.Marshal(want)
		indented, _ := json.MarshalIndent(want, "", "\t")
		for _, text := range []string{Write(want), string(compact), string(indented)} {
			var got sample
			if err := Read(text, &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%v, from %s", err, text)
				return false
			}
		}
		return true
	}
	survives(sample{})
	survives(sample{Name: "<\"\\/\x00\b\u2028&>"})
	if err := quick.Check(survives, &quick.Config{MaxCount: 50, Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func TestMalformedTextIsAnError(t *testing.T) {
	whole := Write(sample{Inner{1, -2}, "\xff", true, [3]int{3}, [][]*Inner{{nil, {}}}, map[string]string{"a": "b"}, &Inner{}})
	texts := []string{whole + "}", `{"Other":1}`, `{"Tag":-1}`, `{"Tag":4294967296}`, `{"Tile":[1,2,3,4]}`, `{"On":1}`, `{"Name":"a" "On":true}`}
	for end := range len(whole) {
		texts = append(texts, whole[:end])
	}
	for _, text := range texts {
		if Read(text, &sample{}) == nil {
			t.Errorf("read %s", text)
		}
	}
}

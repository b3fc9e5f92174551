package main

import (
	"encoding/xml"
	"math"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/kilntest"
)

func TestFitFindsTheScene(t *testing.T) {
	dev, err := kiln.OpenDevice("cpu")
	kilntest.Must(t, err)
	defer dev.Close()
	target, err := filmOf(dev, truth)
	kilntest.Must(t, err)
	found, losses, err := fit(dev, firstGuess, target, 200)
	kilntest.Must(t, err)
	for i, want := range truth.unknowns() {
		if !(math.Abs(float64(*found.unknowns()[i]-*want)) < 0.05) {
			t.Fatalf("found %v, want %v", found, truth)
		}
	}

	var picture struct {
		Frames []struct {
			Squares []struct{} `xml:"polygon"`
		} `xml:"g"`
		Curves []struct{} `xml:"polyline"`
	}
	kilntest.Must(t, xml.Unmarshal([]byte(drawFrames([]row{{"target", truth, target}})), &picture))
	kilntest.Must(t, xml.Unmarshal([]byte(drawLoss(losses)), &picture))
	if len(picture.Frames) != frames || len(picture.Frames[0].Squares) != (side-1)*(side-1) || len(picture.Curves) != 1 {
		t.Errorf("the pictures have %d frames and %d curves", len(picture.Frames), len(picture.Curves))
	}
}

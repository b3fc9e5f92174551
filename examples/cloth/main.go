// Cloth finds a cloth's stiffness, the air's drag and the wind from five frames of its fall.
// Package grad differentiates the whole simulation, and gradient descent does the rest.
//
//	go run ./examples/cloth [-rounds 200] [-loss loss.svg] [-frames frames.svg]
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/examples/internal/outfile"
)

var (
	truth      = scene{LogStiffness: float32(math.Log(1500)), LogDrag: float32(math.Log(2)), Wind: vec{1, 0.3, 1.2}}
	firstGuess = scene{LogStiffness: float32(math.Log(400)), LogDrag: 0}
)

func (s scene) String() string {
	return fmt.Sprintf("stiffness %.0f, drag %.2f, wind (%.2f, %.2f, %.2f)",
		math.Exp(float64(s.LogStiffness)), math.Exp(float64(s.LogDrag)), s.Wind.X, s.Wind.Y, s.Wind.Z)
}

func main() {
	rounds := flag.Int("rounds", 200, "of gradient descent")
	lossPath := flag.String("loss", "loss.svg", "the `file` for the loss curve")
	framesPath := flag.String("frames", "frames.svg", "the `file` for the frames")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 || *rounds < 2 || *lossPath == *framesPath {
		log.Fatal("cloth takes only flags, and needs two rounds or more and two different files")
	}
	if err := run(*rounds, *lossPath, *framesPath); err != nil {
		log.Fatal(err)
	}
}

func run(rounds int, lossPath, framesPath string) error {
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	target, err := filmOf(dev, truth)
	if err != nil {
		return err
	}
	start := time.Now()
	found, losses, err := fit(dev, firstGuess, target, rounds)
	if err != nil {
		return err
	}
	fmt.Printf("%v: the loss fell from %.2g to %.2g in %v\n", dev, losses[0], losses[rounds-1], time.Since(start).Round(time.Millisecond))

	rows := []row{{title: "first guess", scene: firstGuess}, {title: "fitted", scene: found}, {title: "target", scene: truth}}
	for i, r := range rows {
		fmt.Printf("%12s: %v\n", r.title, r.scene)
		if rows[i].film, err = filmOf(dev, r.scene); err != nil {
			return err
		}
	}
	err = errors.Join(save(lossPath, drawLoss(losses)), save(framesPath, drawFrames(rows)))
	if err == nil {
		fmt.Println("wrote", lossPath, "and", framesPath)
	}
	return err
}

func save(path, picture string) error {
	return outfile.Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, picture)
		return err
	})
}

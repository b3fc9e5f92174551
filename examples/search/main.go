// Search finds nearest neighbours as a vector database does. It clusters the vectors by k-means, files
// each in its cluster's list, and answers a query from the few lists whose centres are nearest.
// It reports the recall: the share of the true neighbours that this finds.
//
//	go run ./examples/search [flags] [vectors [queries]]
//
// The files are .fvecs, .bvecs or .npy, and may be gzipped. Without the first it invents clustered
// vectors, and without the second it asks for the neighbours of some of the vectors themselves.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/gokiln/kiln"
)

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

type options struct {
	n, dim, queries         int // of invented data
	k, lists, probe, rounds int
	cosine                  bool
	output                  string
	files                   []string
}

// judged is how many queries are also answered exactly, to measure the recall.
const judged = 200

func main() {
	var o options
	flag.IntVar(&o.n, "n", 1<<18, "vectors to invent, if no file is given")
	flag.IntVar(&o.dim, "dim", 128, "elements in each of those")
	flag.IntVar(&o.queries, "queries", 128, "vectors to take as queries, if they have no file")
	flag.IntVar(&o.k, "k", 10, "neighbours for each query")
	flag.IntVar(&o.lists, "lists", 0, "clusters in the index (default the square root of the number of vectors)")
	flag.IntVar(&o.probe, "probe", 16, "lists that a query looks through: more give a better recall, and take longer")
	flag.IntVar(&o.rounds, "rounds", 10, "rounds of k-means")
	flag.BoolVar(&o.cosine, "cosine", false, "measure angles, and not Euclidean distances")
	flag.StringVar(&o.output, "o", "", "a `file` for the neighbours' numbers, from 0: a line for each query, the nearest first")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: search [flags] [vectors [queries]]\nThe files are .fvecs, .bvecs or .npy, and may be gzipped.")
		flag.PrintDefaults()
	}
	flag.Parse()
	o.files = flag.Args()
	if err := o.check(); err != nil {
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(2)
	}
	dev, err := kiln.Open()
	if err == nil {
		err = errors.Join(run(dev, o, os.Stdout, newProgress(os.Stderr)), dev.Close())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(1)
	}
}

func (o options) check() error {
	for _, name := range o.files {
		if strings.HasPrefix(name, "-") {
			return fmt.Errorf("the flag %s must come before the files", name)
		}
		if sameFile(name, o.output) {
			return fmt.Errorf("-o would overwrite the input %s", name)
		}
	}
	switch {
	case len(o.files) > 2:
		return errors.New("it takes two files at most: the vectors, and the queries")
	case min(o.n, o.dim, o.queries, o.k, o.probe) < 1 || min(o.lists, o.rounds) < 0:
		return errors.New("-n, -dim, -queries, -k and -probe must be at least 1, and -lists and -rounds at least 0")
	case float64(o.n)*float64(o.dim) > 1<<31:
		return errors.New("-n and -dim ask for more than 2^31 numbers")
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// load returns the vectors and the queries, ready to be compared.
func (o options) load() (base, queries vectors, err error) {
	if len(o.files) == 0 {
		base = invent(o.n, o.dim)
	} else if base, err = readVectors(o.files[0]); err != nil {
		return base, queries, err
	}
	if len(o.files) < 2 {
		queries = base.sample(min(o.queries, base.len()))
	} else if queries, err = readVectors(o.files[1]); err != nil {
		return base, queries, err
	}
	switch {
	case queries.dim != base.dim:
		return base, queries, fmt.Errorf("the vectors have %d elements each, and the queries have %d", base.dim, queries.dim)
	case o.k > base.len():
		return base, queries, fmt.Errorf("-k is %d, and there are only %d vectors", o.k, base.len())
	case o.lists > base.len():
		return base, queries, fmt.Errorf("-lists is %d, and there are only %d vectors", o.lists, base.len())
	}
	if o.cosine {
		if err := errors.Join(base.normalise("vector"), queries.normalise("query")); err != nil {
			return base, queries, err
		}
	}
	return base, queries, standardise(base, queries)
}

func run(dev *kiln.Device, o options, out io.Writer, report *progress) error {
	base, queries, err := o.load()
	if err != nil {
		return err
	}
	if o.lists == 0 {
		o.lists = int(math.Sqrt(float64(base.len())))
	}
	o.probe = min(o.probe, o.lists)
	fmt.Fprintf(out, "%v: %d vectors of %d elements, and %d queries\n", dev, base.len(), base.dim, queries.len())

	s := kiln.NewScope(dev)
	defer s.Close()
	defer report.end()
	start := time.Now()
	x, err := buildIndex(s, base, o.lists, o.rounds, report)
	if err != nil {
		return err
	}
	built := time.Since(start)
	exact, err := x.search(s, queries.slice(0, min(judged, queries.len())), o.k, o.lists, report.stage("exact search"))
	if err != nil {
		return err
	}
	start = time.Now()
	found, err := x.search(s, queries, o.k, o.probe, report.stage("search"))
	if err != nil {
		return err
	}
	took := time.Since(start)
	report.end()

	fmt.Fprintf(out, "index of %d lists: %v\n", o.lists, built.Round(time.Millisecond))
	fmt.Fprintf(out, "search in %d of them: %v, or %.0f queries a second\n", o.probe, took.Round(time.Microsecond), float64(queries.len())/took.Seconds())
	fmt.Fprintf(out, "recall@%d: %.4f, over %d queries\n", o.k, recall(found, exact), len(exact))
	if len(o.files) < 2 {
		fmt.Fprintln(out, "the queries are among the vectors, so each is its own first neighbour")
	}
	fmt.Fprintln(out, "the first query's neighbours:", found[0].ids)
	if o.output == "" {
		return nil
	}
	return writeNeighbours(o.output, found)
}

// recall counts a neighbour as right if it is as near as the farthest true one, so that ties do not matter.
func recall(found, exact []neighbours) float64 {
	right, all := 0, 0
	for i, truth := range exact {
		for _, score := range found[i].scores {
			if score >= truth.scores[len(truth.scores)-1] {
				right++
			}
		}
		all += len(truth.scores)
	}
	return float64(right) / float64(all)
}

func writeNeighbours(path string, found []neighbours) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	for _, n := range found {
		fmt.Fprintln(w, strings.Trim(fmt.Sprint(n.ids), "[]"))
	}
	return errors.Join(w.Flush(), file.Close())
}

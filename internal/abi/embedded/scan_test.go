package embedded

import (
	"go/build"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// comparable drops what Declare does not look at.
func comparable(tokens []Token) []Token {
	for i, t := range tokens {
		switch t.Kind {
		case ";":
			tokens[i] = Token{Kind: ";"}
		case "COMMENT":
			tokens[i].Text = strings.TrimSpace(t.Text)
		}
	}
	return tokens
}

func scanWithLibrary(source string) (tokens []Token) {
	file := token.NewFileSet().AddFile("", -1, len(source))
	var s scanner.Scanner
	s.Init(file, []byte(source), nil, scanner.ScanComments)
	for {
		pos, kind, text := s.Scan()
		if kind == token.EOF {
			return tokens
		}
		if !strings.HasPrefix(text, "/*") {
			tokens = append(tokens, Token{kind.String(), text, file.PositionFor(pos, false).Line, file.Offset(pos)})
		}
	}
}

const oddities = "\ufeffpackage p\r\nvar π, _x = `a\r\nb`, '\\'' /* one\n two */ x++ // c\r\n" +
	`0x1e+2 0X1P-2i 1e+3-1 .5 1. 1_0 0o7 0b1 0xE 07i 1.e2 "\\" "\"//" '"' a...b x<-y&^=z>>=1<<2 ~T a/ /**/b; return` + "\n//line f:9\nz"

func TestScanAgreesWithGoScanner(t *testing.T) {
	sources := []string{oddities, source}
	for _, folder := range []string{"math", "math/cmplx", "go/scanner", "strconv", "unicode/utf8"} {
		paths, _ := filepath.Glob(filepath.Join(build.Default.GOROOT, "src", folder, "*.go"))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			sources = append(sources, string(text))
		}
	}
	if len(sources) < 100 {
		t.Fatalf("found only %d files", len(sources))
	}
	for _, text := range sources {
		got, want := comparable(scan(text)), comparable(scanWithLibrary(text))
		for i := 0; !slices.Equal(got, want); i++ {
			if i == len(got) || i == len(want) || got[i] != want[i] {
				t.Fatalf("got %v, want %v", got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
			}
		}
	}
}

func TestDeclareSurvivesFilesCutShort(t *testing.T) {
	for _, text := range []string{oddities, source, `"a" import "b"; func; const (; "`} {
		for n := range len(text) {
			if Declare([]byte(text[:n])) == nil || Declare([]byte(text[n:])) == nil {
				t.Errorf("no result for a cut at %d", n)
			}
		}
	}
}

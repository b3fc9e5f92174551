package stored

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"strconv"

	"github.com/gokiln/kiln/ir"
)

// A Token is a place that stays the same when code moves to other lines.
type Token struct {
	Name
	Number int // in the declaration, from 0
}

// In stored IR, the place of an instruction is "":N:0, where N is a row of the table of places,
// from 1. A row has these columns:
//
//	package, declaration, token, function, the caller's row or 0
//
// A place that a //line comment has moved has no declaration, and its file and line in place of
// the package and the token.
const placeColumns = 5

// numberPlaces returns a copy of k whose places are rows of a table, and that table.
func numberPlaces(k *ir.Kernel, locate func(*ir.Pos) (Token, bool)) (*ir.Kernel, []byte) {
	var table bytes.Buffer
	out := csv.NewWriter(&table)
	known := map[*ir.Pos]int{nil: 0}
	rows := map[[placeColumns]string]int{}
	var rowOf func(*ir.Pos) int
	rowOf = func(pos *ir.Pos) int {
		if number, ok := known[pos]; ok {
			return number
		}
		token, ok := locate(pos)
		if !ok {
			token = Token{Name{Package: pos.File}, pos.Line}
		}
		row := [placeColumns]string{token.Package, token.Key, strconv.Itoa(token.Number), pos.Func, strconv.Itoa(rowOf(pos.Caller))}
		if rows[row] == 0 {
			rows[row] = len(rows) + 1
			out.Write(row[:])
		}
		known[pos] = rows[row]
		return rows[row]
	}
	k = k.Clone()
	for v := range k.Body.All() {
		if v.Pos != nil {
			v.Pos = &ir.Pos{Line: rowOf(v.Pos)}
		}
	}
	out.Flush()
	return k, table.Bytes()
}

// restorePlaces undoes numberPlaces, but for the columns, which faults do not name.
func restorePlaces(k *ir.Kernel, table []byte, lines Lines) error {
	in := csv.NewReader(bytes.NewReader(table))
	in.FieldsPerRecord = placeColumns
	rows, err := in.ReadAll()
	if err != nil {
		return err
	}
	places := []*ir.Pos{nil}
	for _, row := range rows {
		number, errNumber := strconv.Atoi(row[2])
		caller, errCaller := strconv.ParseUint(row[4], 10, 31)
		if errNumber != nil || errCaller != nil || int(caller) >= len(places) {
			return fmt.Errorf("the place %q is malformed", row)
		}
		pos := &ir.Pos{File: row[0], Line: number, Func: row[3], Caller: places[caller]}
		if row[1] != "" {
			pos.File, pos.Line, err = lines.find(Token{Name{row[0], row[1]}, number})
			if err != nil {
				return err
			}
		}
		places = append(places, pos)
	}
	for v := range k.Body.All() {
		row := v.Pos.Line
		if v.Pos.File != "" { // the parser's own, for an instruction with no place
			row = 0
		}
		if row < 0 || row >= len(places) {
			return errors.New("an instruction's place is not listed")
		}
		setPlace(v, places[row])
	}
	return nil
}

// setPlace also reaches the values that belong to a conditional or a loop.
func setPlace(v *ir.Value, pos *ir.Pos) {
	v.Pos = pos
	for _, result := range v.Results {
		result.Pos = pos
	}
	for _, block := range v.Blocks {
		for _, carried := range block.Params {
			carried.Pos = pos
		}
	}
}

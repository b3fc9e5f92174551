// Kiln compiles Go functions for GPUs, and reads LLVM IR and GPU binaries.
// Run "kiln help" for the list of commands.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

const (
	exitDone     = 0
	exitBadInput = 1
	exitBadCall  = 2
)

// A command is one word after "kiln".
type command struct {
	name    string
	args    string // what follows the name in the usage line
	summary string // one line, for the list of commands
	help    string // paragraphs, for "kiln help NAME"
	// setup declares the flags and returns what to run on the remaining arguments.
	setup func(flags *flag.FlagSet) func(args []string) error
}

var commands []*command

// register adds a command. Each command's file calls it from init.
func register(c *command) {
	commands = append(commands, c)
	slices.SortFunc(commands, func(a, b *command) int { return strings.Compare(a.name, b.name) })
}

// A usageError means that the call is wrong, not the input.
type usageError string

func (e usageError) Error() string { return string(e) }

// An exitStatus ends the program with no further message.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func main() {
	spareAddressSpace()
	serveGoVet(os.Args[1:])
	os.Exit(run(os.Args[1:]))
}

func run(args []string) (status int) {
	defer func() {
		if r := recover(); r != nil {
			if os.Getenv("KILN_TRACE") != "" {
				panic(r)
			}
			fmt.Fprintf(os.Stderr, "kiln: internal error: %v (KILN_TRACE=1 shows where)\n", r)
			status = exitBadInput
		}
	}()
	if len(args) == 0 {
		listCommands(os.Stderr)
		return exitBadCall
	}
	name, args := args[0], args[1:]
	if slices.Contains([]string{"help", "-h", "-help", "--help"}, name) {
		if len(args) == 0 || args[0] == "help" {
			listCommands(os.Stdout)
			return exitDone
		}
		name, args = args[0], []string{"-h"}
	}
	i := slices.IndexFunc(commands, func(c *command) bool { return c.name == name })
	if i < 0 {
		fmt.Fprintf(os.Stderr, "kiln: unknown command %q; \"kiln help\" lists them\n", name)
		return exitBadCall
	}
	return commands[i].run(args)
}

func (c *command) run(args []string) int {
	flags := flag.NewFlagSet("kiln "+c.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	action := c.setup(flags)
	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Printf("usage: %s\n\n%s\n", c.usage(), strings.TrimSpace(c.help))
		flags.SetOutput(os.Stdout)
		flags.PrintDefaults()
		return exitDone
	case err != nil:
		err = usageError(err.Error())
	default:
		err = action(flags.Args())
	}
	if err == nil {
		return exitDone
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(os.Stderr, "kiln %s: %v\nusage: %s\n", c.name, err, c.usage())
		return exitBadCall
	}
	// Errors about input begin with their own place, so they get no prefix.
	fmt.Fprintln(os.Stderr, err)
	return exitBadInput
}

func (c *command) usage() string { return strings.TrimSpace("kiln " + c.name + " " + c.args) }

func listCommands(w io.Writer) {
	fmt.Fprint(w, "Kiln runs Go functions on GPUs.\n\nusage: kiln COMMAND [arguments]\n\n")
	for _, c := range commands {
		fmt.Fprintf(w, "  %-9s %s\n", c.name, c.summary)
	}
	fmt.Fprint(w, "\n\"kiln help COMMAND\" says more.\n")
}

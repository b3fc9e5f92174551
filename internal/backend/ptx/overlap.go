package ptx

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
)

// overlapping is the first generation that has griddepcontrol.
var overlapping = generation{version: "7.8", architecture: "sm_90"}

// overlapStart begins a kernel, which waits until the one before it has ended and its writes can be seen.
// In a graph it first lets the next one start. Elsewhere that starts when this one's last group ends,
// so that groups which only wait take no room from other queues.
//
// The card takes as long over that signal as over starting a group, and a group that has ended counts
// as having given it. So only the last groups of a launch do.
//
// The assembler would move loads of unchanging memory ahead of that wait. So a return follows it, on a
// condition that is never true and can be tested only then.
var overlapStart = fmt.Sprintf(`	{
	.reg .b32 %%launch, %%later, %%size, %%at;
	.reg .b64 %%now;
	.reg .pred %%is;
	ld.param.u32 %%launch, [%s+%d];
	setp.lt.u32 %%is, %%launch, %d;
	@%%is bra $wait;
	mov.u32 %%later, 0;
%s	setp.lt.u32 %%is, %%later, %d;
	@%%is griddepcontrol.launch_dependents;
$wait:
	griddepcontrol.wait;
	mov.u64 %%now, %%clock64;
	setp.eq.s64 %%is, %%now, -1;
	@%%is ret;
	}
`, argumentsName, abi.LaunchOffset, uint32(abi.GraphLaunches), countLater("z")+countLater("y")+countLater("x"), signallingGroups)

// signallingGroups is about as many as run at once.
const signallingGroups = 2048

// countLater takes one more axis into the count of the groups that start after this one.
func countLater(axis string) string {
	return strings.ReplaceAll(`	mov.u32 %size, %nctaid.AXIS;
	mov.u32 %at, %ctaid.AXIS;
	not.b32 %at, %at;
	add.u32 %at, %at, %size;
	mad.lo.u32 %later, %later, %size, %at;
`, "AXIS", axis)
}

// overlapMark is where a kernel with roles puts that, since it has work that needs no memory to do first.
const overlapMark = "\t// Earlier launches have ended.\n"

// allowOverlap lets the card start p while the kernel before it still runs, which hides
// most of the gap between them.
func allowOverlap(p *abi.Program) {
	header, rest, _ := bytes.Cut(p.Code, []byte("\n\n"))
	words := bytes.Fields(header) // .version V .target A
	own := generation{version: max(string(words[1]), overlapping.version), architecture: max(string(words[3]), overlapping.architecture)}
	var code bytes.Buffer
	own.writeHeader(&code)
	if p.Roles != nil {
		p.Code = append(code.Bytes(), bytes.ReplaceAll(rest, []byte(overlapMark), []byte(overlapStart))...)
	} else {
		entry := bytes.Index(rest, []byte(".visible .entry"))
		body := entry + bytes.Index(rest[entry:], []byte("{\n")) + len("{\n")
		p.Code = slices.Concat(code.Bytes(), rest[:body], []byte(overlapStart), rest[body:])
	}
	p.Requires = append(slices.Clip(p.Requires), abi.FeatureOverlap)
}

package libraries

import (
	"maps"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/kilntest"
)

var kernels = map[string]struct {
	plain  func(int, []uint64)
	launch func(kiln.Queue, int, *kiln.Buffer[uint64]) error
}{
	"XXHash":           {XXHash, LaunchXXHash},
	"XXH3":             {XXH3, LaunchXXH3},
	"Murmur3":          {Murmur3, LaunchMurmur3},
	"Blake2":           {Blake2, LaunchBlake2},
	"ChaCha20":         {ChaCha20, LaunchChaCha20},
	"Math32":           {Math32, LaunchMath32},
	"MathGL":           {MathGL, LaunchMathGL},
	"Floats":           {Floats, LaunchFloats},
	"Normal":           {Normal, LaunchNormal},
	"Cells":            {Cells, LaunchCells},
	"Colours":          {Colours, LaunchColours},
	"Bitmaps":          {Bitmaps, LaunchBitmaps},
	"Levenshtein":      {Levenshtein, LaunchLevenshtein},
	"UUID":             {UUID, LaunchUUID},
	"WideNumbers":      {WideNumbers, LaunchWideNumbers},
	"Widths":           {Widths, LaunchWidths},
	"Normalised":       {Normalised, LaunchNormalised},
	"Collections":      {Collections, LaunchCollections},
	"Trees":            {Trees, LaunchTrees},
	"Compression":      {Compression, LaunchCompression},
	"Geometry":         {Geometry, LaunchGeometry},
	"Identifiers":      {Identifiers, LaunchIdentifiers},
	"Wire":             {Wire, LaunchWire},
	"Sorting":          {Sorting, LaunchSorting},
	"Numbers":          {Numbers, LaunchNumbers},
	"Decimals":         {Decimals, LaunchDecimals},
	"Dates":            {Dates, LaunchDates},
	"Text":             {Text, LaunchText},
	"Bytes":            {Bytes, LaunchBytes},
	"Encodings":        {Encodings, LaunchEncodings},
	"Checksums":        {Checksums, LaunchChecksums},
	"Digests":          {Digests, LaunchDigests},
	"Containers":       {Containers, LaunchContainers},
	"Paths":            {Paths, LaunchPaths},
	"Random":           {Random, LaunchRandom},
	"SortsByFunction":  {SortsByFunction, LaunchSortsByFunction},
	"ErrorTypes":       {ErrorTypes, LaunchErrorTypes},
	"Formats":          {Formats, LaunchFormats},
	"BigNumbers":       {BigNumbers, LaunchBigNumbers},
	"Escapes":          {Escapes, LaunchEscapes},
	"Scanning":         {Scanning, LaunchScanning},
	"Records":          {Records, LaunchRecords},
	"Scripts":          {Scripts, LaunchScripts},
	"LongDigests":      {LongDigests, LaunchLongDigests},
	"Signing":          {Signing, LaunchSigning},
	"Cipher":           {Cipher, LaunchCipher},
	"Drawing":          {Drawing, LaunchDrawing},
	"Rings":            {Rings, LaunchRings},
	"Durations":        {Durations, LaunchDurations},
	"Money":            {Money, LaunchMoney},
	"Fields":           {Fields, LaunchFields},
	"Documents":        {Documents, LaunchDocuments},
	"Highway":          {Highway, LaunchHighway},
	"FarmHash":         {FarmHash, LaunchFarmHash},
	"Graphemes":        {Graphemes, LaunchGraphemes},
	"Similarity":       {Similarity, LaunchSimilarity},
	"Versions":         {Versions, LaunchVersions},
	"TreeMaps":         {TreeMaps, LaunchTreeMaps},
	"Base58":           {Base58, LaunchBase58},
	"Uint128":          {Uint128, LaunchUint128},
	"TracedErrors":     {TracedErrors, LaunchTracedErrors},
	"Rotations":        {Rotations, LaunchRotations},
	"SpecialFunctions": {SpecialFunctions, LaunchSpecialFunctions},
	"Fourier":          {Fourier, LaunchFourier},
	"Integrals":        {Integrals, LaunchIntegrals},
	"Regression":       {Regression, LaunchRegression},
	"Matrices":         {Matrices, LaunchMatrices},
	"Sealing":          {Sealing, LaunchSealing},
	"Keccak":           {Keccak, LaunchKeccak},
	"MessagePack":      {MessagePack, LaunchMessagePack},
	"Distances":        {Distances, LaunchDistances},
	"NamedUUID":        {NamedUUID, LaunchNamedUUID},
	"Blends":           {Blends, LaunchBlends},
	"Expansion":        {Expansion, LaunchExpansion},
	"Counters":         {Counters, LaunchCounters},
	"Headers":          {Headers, LaunchHeaders},
	"LongChecksums":    {LongChecksums, LaunchLongChecksums},
	"Entities":         {Entities, LaunchEntities},
	"Palettes":         {Palettes, LaunchPalettes},
	"Iterators":        {Iterators, LaunchIterators},
	"Bessel":           {Bessel, LaunchBessel},
	"BigPowers":        {BigPowers, LaunchBigPowers},
	"Addresses":        {Addresses, LaunchAddresses},
	"URLs":             {URLs, LaunchURLs},
	"Patterns":         {Patterns, LaunchPatterns},
	"Replacing":        {Replacing, LaunchReplacing},
	"Timestamps":       {Timestamps, LaunchTimestamps},
	"ChaCha8":          {ChaCha8, LaunchChaCha8},
}

func TestKernelsEqualPlainGo(t *testing.T) {
	const indices = 32
	for _, name := range slices.Sorted(maps.Keys(kernels)) {
		k := kernels[name]
		t.Run(name, func(t *testing.T) {
			want := make([]uint64, indices)
			for i := range want {
				k.plain(i, want)
			}
			kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
				out := kilntest.Upload(t, dev, make([]uint64, indices))
				kilntest.Must(t, k.launch(dev, indices, out))
				kilntest.Equal(t, kilntest.Download(t, out), want)
			})
		})
	}
}

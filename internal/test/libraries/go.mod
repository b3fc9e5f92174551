module github.com/gokiln/kiln/internal/test/libraries

go 1.26.0

require (
	github.com/agnivade/levenshtein v1.2.2
	github.com/apache/arrow-go/v18 v18.9.0
	github.com/bits-and-blooms/bitset v1.30.3
	github.com/blang/semver/v4 v4.0.0
	github.com/buger/jsonparser v1.8.0
	github.com/cespare/xxhash/v2 v2.3.0
	github.com/chewxy/math32 v1.12.0
	github.com/dchest/siphash v1.2.3
	github.com/dgryski/go-farm v0.0.0-20240924180020-3414d57e47da
	github.com/dustin/go-humanize v1.1.0
	github.com/emirpasic/gods v1.18.1
	github.com/go-gl/mathgl v1.2.0
	github.com/gokiln/kiln v0.0.0
	github.com/golang/geo v0.0.0-20261029132150-f51d36688936
	github.com/golang/snappy v1.0.0
	github.com/google/btree v1.1.3
	github.com/google/uuid v1.6.0
	github.com/holiman/uint256 v1.3.2
	github.com/lucasb-eyer/go-colorful v1.5.0
	github.com/mattn/go-runewidth v0.0.34
	github.com/minio/highwayhash v1.0.4
	github.com/montanaflynn/stats v0.16.2
	github.com/mr-tron/base58 v1.3.1
	github.com/oklog/ulid/v2 v2.1.2
	github.com/paulmach/orb v0.15.0
	github.com/pkg/errors v0.9.1
	github.com/rivo/uniseg v0.4.7
	github.com/samber/lo v1.53.0
	github.com/shopspring/decimal v1.6.0
	github.com/spaolacci/murmur3 v1.1.0
	github.com/tinylib/msgp v1.6.5
	github.com/valyala/fastjson v1.6.10
	github.com/x448/float16 v0.8.4
	github.com/xrash/smetrics v0.0.0-20261013231157-39c47d93efba
	github.com/zeebo/xxh3 v1.2.1
	golang.org/x/crypto v0.62.0
	golang.org/x/mod v0.44.0
	golang.org/x/text v0.45.0
	gonum.org/v1/gonum v0.18.0
	google.golang.org/protobuf v1.36.12
	lukechampine.com/uint128 v1.3.0
)

require (
	github.com/clipperhouse/uax29/v2 v2.7.0 // indirect
	github.com/ebitengine/purego v0.11.3 // indirect
	github.com/google/flatbuffers v25.12.19+incompatible // indirect
	github.com/google/pprof v0.0.0-20261207092506-5fc685c84086 // indirect
	github.com/ianlancetaylor/demangle v0.0.0-20250417193237-f615e6bd150b // indirect
	github.com/klauspost/compress v1.21.0 // indirect
	github.com/philhofer/fwd v1.2.0 // indirect
	github.com/pierrec/lz4/v4 v4.2.0 // indirect
	go.mongodb.org/mongo-driver/v2 v2.5.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/tools v0.54.0 // indirect
)

replace github.com/gokiln/kiln => ../../..

tool github.com/gokiln/kiln/cmd/kiln

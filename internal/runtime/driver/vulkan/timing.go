package vulkan

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

const stampsInPool = 256

// A clock holds a stream's timestamp queries. Stamps number them from 1, through all the pools.
type clock struct {
	pools []vk.QueryPool
	spare []engine.Stamp
	ticks [2]uint64
}

func (c *clock) query(s engine.Stamp) (vk.QueryPool, uint32) {
	return c.pools[(s-1)/stampsInPool], uint32((s - 1) % stampsInPool)
}

func (s *stream) Stamp() (engine.Stamp, error) {
	if s.adapter.stampBits == 0 {
		return 0, fmt.Errorf("timing is %w on %s: its queues have no clock", driver.ErrUnsupported, s.adapter.traits.Info.Model)
	}
	if err := s.open(); err != nil {
		return 0, err
	}
	c := &s.clock
	if len(c.spare) == 0 {
		pool, err := create(s.device, s.CreateQueryPool, vk.New(&vk.QueryPoolCreateInfo{QueryType: vk.QueryTypeTimestamp, QueryCount: stampsInPool}))
		if err != nil {
			return 0, err
		}
		for i := range stampsInPool {
			c.spare = append(c.spare, engine.Stamp(len(c.pools)*stampsInPool+i+1))
		}
		c.pools = append(c.pools, pool)
	}
	stamp := c.spare[len(c.spare)-1]
	c.spare = c.spare[:len(c.spare)-1]
	pool, query := c.query(stamp)
	s.CmdResetQueryPool(s.commands, pool, query, 1)
	s.CmdWriteTimestamp(s.commands, vk.PipelineStageBottomOfPipeBit, pool, query)
	return stamp, nil
}

func (s *stream) Elapsed(from, to engine.Stamp) (time.Duration, error) {
	c := &s.clock
	c.spare = append(c.spare, from, to)
	for i, stamp := range [...]engine.Stamp{from, to} {
		pool, query := c.query(stamp)
		if err := s.GetQueryPoolResults(s.device, pool, query, 1, 8, unsafe.Pointer(&c.ticks[i]), 8, vk.QueryResult64Bit|vk.QueryResultWaitBit); err != nil {
			return 0, err
		}
	}
	// The clock wraps at its own width.
	unused := 64 - s.adapter.stampBits
	ticks := max(int64((c.ticks[1]-c.ticks[0])<<unused)>>unused, 0)
	return time.Duration(float64(ticks) * float64(s.adapter.properties.Limits.TimestampPeriod)), nil
}

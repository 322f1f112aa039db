package machine

import (
	"context"
	"fmt"
	"slices"

	"github.com/noderepair/noderepair/test/internal/machine/shell"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// usage is room on the disk.
type usage struct{ bytes, inodes int64 }

func (u usage) plus(v usage) usage  { return usage{u.bytes + v.bytes, u.inodes + v.inodes} }
func (u usage) minus(v usage) usage { return usage{u.bytes - v.bytes, u.inodes - v.inodes} }

var (
	capacity = usage{118 * gibibyte, 7864320}
	// pressureAt is where kubelet's default thresholds are.
	pressureAt = usage{capacity.bytes * 85 / 100, capacity.inodes * 95 / 100}
	systemRoom = usage{20 * gibibyte, 600000}

	smallImage = usage{100 * mebibyte, 2000}
)

// A hoard is enough waste of one kind for its removal to relieve a full disk.
const (
	hoardBytes        = 24 * gibibyte
	hoardInodes       = 600000
	hoardedImages     = 12
	hoardedLogs       = 40
	hoardedContainers = 2000
)

// cleanUps are the effects that free room.
var cleanUps = []effect{imagesPruned, logsVacuumed, containersPruned}

// disk is the machine's one file system.
type disk struct {
	// ballast is the workloads' own data, which no operation removes.
	ballast usage
	// seen is each clean-up's stock at the last look.
	seen map[effect]usage
}

// stock is the room taken by the kind of thing that a clean-up removes.
func (m *Machine) stock(cleanUp effect) usage {
	var total usage
	switch cleanUp {
	case imagesPruned:
		for _, i := range m.cri.images {
			total = total.plus(i.room)
		}
	case logsVacuumed:
		total = m.logRoom()
	default:
		total = m.cri.layers
	}
	return total
}

func (m *Machine) used() usage {
	total := systemRoom.plus(m.disk.ballast)
	for _, cleanUp := range cleanUps {
		total = total.plus(m.stock(cleanUp))
	}
	return total
}

// litter leaves the little waste that any node has.
func (m *Machine) litter() {
	m.cri.pull(newImage(smallImage, registry+"old:1"), newImage(smallImage, registry+"old:2", "mirror.example/old:2"))
	m.writeOldLogs()
}

// hoard leaves what the fault's cures need to remove. A fault of the disk then fills the rest.
func (m *Machine) hoard(fault *activeFault) {
	if fault.curedBy(imagesPruned) {
		for n := range hoardedImages {
			room := usage{hoardBytes / hoardedImages, hoardInodes / hoardedImages}
			m.cri.pull(newImage(room, fmt.Sprintf("%sbuild:%d", registry, n)))
		}
	}
	if fault.curedBy(logsVacuumed) {
		m.hoardLogs()
	}
	if fault.onDisk() {
		if fault.curedBy(containersPruned) {
			m.cri.hoardContainers()
		}
		m.litter()
		m.fill(fault)
	}
}

// fill uses up the disk's bytes or inodes. Logs hold few inodes, so where they
// are the cure it stops just past kubelet's threshold.
func (m *Machine) fill(fault *activeFault) {
	level := capacity
	if fault.curedBy(logsVacuumed) {
		level.inodes = pressureAt.inodes + hoardedLogs/2
	}
	if lacking := level.minus(m.used()); fault.id == diskFull {
		m.disk.ballast.bytes += lacking.bytes
	} else {
		m.disk.ballast.inodes += lacking.inodes
	}
}

// settleDisk lets each clean-up since the last look have its effect.
func (m *Machine) settleDisk() {
	for _, cleanUp := range cleanUps {
		stock := m.stock(cleanUp)
		if stock.inodes < m.disk.seen[cleanUp].inodes {
			m.cure(func(f *activeFault) bool { return m.relieved(f, cleanUp) })
		}
		m.disk.seen[cleanUp] = stock
	}
	if !m.has(diskFull) {
		m.disk.ballast.bytes = 0
	}
	if !m.has(inodesExhausted) {
		m.disk.ballast.inodes = 0
	}
	free := capacity.minus(m.used())
	m.shell.Files.SetDiskFull(free.bytes <= 0 || free.inodes <= 0)
}

// relieved reports whether a clean-up has ended the fault. What the wrong one
// frees on a full disk, the workloads take again.
func (m *Machine) relieved(fault *activeFault, cleanUp effect) bool {
	switch {
	case !fault.onDisk():
		return fault.curedBy(cleanUp) && cleanUp != containersPruned // that one must make a list fit
	case !fault.curedBy(cleanUp):
		m.fill(fault)
		return false
	case fault.id == diskFull:
		return m.used().bytes < pressureAt.bytes
	}
	return m.used().inodes < pressureAt.inodes
}

func (f *activeFault) onDisk() bool {
	return f.id == diskFull || f.id == inodesExhausted
}

func (m *Machine) df(_ context.Context, p *shell.Process) error {
	flags := p.Flags()
	flags.BoolP("human-readable", "h", false, "")
	flags.BoolP("portability", "P", false, "")
	inodes := flags.BoolP("inodes", "i", false, "")
	paths, err := p.Parse(flags, 0, shell.Many)
	if err != nil {
		return err
	}
	return m.answer(p, func() ([]string, error) {
		header, unit, size, used := "Filesystem Size Used Avail Use% Mounted on", "G", capacity.bytes/gibibyte, m.used().bytes/gibibyte
		if *inodes {
			header, unit, size, used = "Filesystem Inodes IUsed IFree IUse% Mounted on", "", capacity.inodes, m.used().inodes
		}
		row := fmt.Sprintf("/dev/vda1 %d%s %d%[2]s %[4]d%[2]s %[5]d%% /", size, unit, used, size-used, 100*used/size)
		return append([]string{header}, slices.Repeat([]string{row}, max(1, len(paths)))...), nil
	})
}

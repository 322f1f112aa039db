package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"os"
	"slices"
)

// bbolt trusts its pages, and so does its Tx.Check. A damaged page can send either around a cycle until the stack
// overflows, have it allocate all memory, or raise SIGBUS on a goroutine of its own, and no recover catches those.
// So a file is read here first, by version 2 of bbolt's layout, with every bound checked.

const (
	boltMagic, boltVersion             = 0xED0CDAED, 2
	branchPage, leafPage, freelistPage = 0x01, 0x02, 0x10
	// headerSize is the size of a page's header, of each of its elements, and of a bucket's header.
	headerSize = 16
	// bucketEntry flags an entry whose value is a bucket.
	bucketEntry = 1
	// longFreelist in a header means that the count is the list's first number.
	longFreelist = math.MaxUint16
	noFreelist   = math.MaxUint64
)

var native = binary.NativeEndian

// boltMeta is the start of pages 0 and 1, which commits write in turn.
type boltMeta struct {
	_                                        [headerSize]byte
	Magic, Version, PageSize, _              uint32
	Root, _, Freelist, Pages, TxID, Checksum uint64
}

// page begins with its id (8 bytes), its type (2), its number of elements (2) and how many more pages it covers (4).
type page []byte

func (p page) kind() uint16 { return native.Uint16(p[8:]) }
func (p page) count() int   { return int(native.Uint16(p[10:])) }

// entry is an element of a leaf, or of a branch, where the value is the id of a page.
type entry struct {
	flags      uint32
	key, value []byte
}

// leafVisitor is given a leaf's entries, and the bytes that hold them.
type leafVisitor func(raw []byte, entries []entry) error

// pages reads one commit of a file, and each page once.
type pages struct {
	file io.ReaderAt
	boltMeta
	claimed []bool
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// lastCommit wants both meta pages whole. bbolt would make do with one, and lose a commit without a word.
func lastCommit(file *os.File) (*pages, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 {
		return nil, ErrEmpty
	}
	meta, err := readMeta(file, 0)
	if err != nil {
		return nil, err
	}
	if other, err := readMeta(file, int64(meta.PageSize)); err != nil {
		return nil, err
	} else if other.TxID > meta.TxID {
		meta = other
	}
	if meta.Pages > uint64(info.Size())/uint64(meta.PageSize) {
		return nil, damaged("it is cut short, at %d of %d bytes", info.Size(), meta.Pages*uint64(meta.PageSize))
	}
	return &pages{file: file, boltMeta: meta, claimed: make([]bool, meta.Pages)}, nil
}

func readMeta(file io.ReaderAt, offset int64) (meta boltMeta, _ error) {
	raw := make([]byte, binary.Size(meta))
	if _, err := file.ReadAt(raw, offset); err == io.EOF {
		return meta, damaged("it is cut short, within its header")
	} else if err != nil {
		return meta, err
	}
	sum := fnv.New64a()
	sum.Write(raw[headerSize : len(raw)-binary.Size(meta.Checksum)])
	switch _, err := binary.Decode(raw, native, &meta); {
	case err != nil || meta.Magic != boltMagic || meta.Checksum != sum.Sum64() || int(meta.PageSize) < len(raw) || meta.Pages < 2:
		return meta, damaged("its header is not that of a state file")
	case meta.Version != boltVersion:
		return meta, ErrForeign
	}
	return meta, nil
}

func (p *pages) size() int64 { return int64(p.Pages) * int64(p.PageSize) }

// claim notes a use of a page. Each has exactly one: in a tree, as the freelist, or on it.
func (p *pages) claim(id uint64) error {
	if id < 2 || id >= p.Pages || p.claimed[id] {
		return damaged("page %d is out of range, or used twice", id)
	}
	p.claimed[id] = true
	return nil
}

func (p *pages) read(id uint64) (page, error) {
	if err := p.claim(id); err != nil {
		return nil, err
	}
	size, offset := int(p.PageSize), int64(id)*int64(p.PageSize)
	data := make(page, size)
	if _, err := p.file.ReadAt(data, offset); err != nil {
		return nil, err
	}
	if native.Uint64(data) != id {
		return nil, damaged("page %d is overwritten", id)
	}
	overflow := uint64(native.Uint32(data[12:]))
	for i := range overflow {
		if err := p.claim(id + 1 + i); err != nil {
			return nil, err
		}
	}
	data = append(data, make([]byte, int(overflow)*size)...)
	_, err := p.file.ReadAt(data[size:], offset+int64(size))
	return data, err
}

// entries relies on bbolt's packing: keys and values follow the elements, in order and with no gaps.
func (p page) entries() (entries []entry, used int, ok bool) {
	used = headerSize * (1 + p.count())
	if used > len(p) || p.kind() != leafPage && p.kind() != branchPage {
		return nil, 0, false
	}
	entries = make([]entry, p.count())
	for i := range entries {
		at, e := headerSize*(1+i), &entries[i]
		word := func(n int) int64 { return int64(native.Uint32(p[at+4*n:])) }
		position, keySize, valueSize := word(0), word(1), int64(0)
		if p.kind() == leafPage {
			e.flags, position, keySize, valueSize = uint32(word(0)), word(1), word(2), word(3)
		}
		if position != int64(used-at) || keySize == 0 || keySize+valueSize > int64(len(p)-used) {
			return nil, 0, false
		}
		e.key, e.value = p[used:][:keySize], p[used:][keySize:][:valueSize]
		if p.kind() == branchPage {
			e.value = p[at+8 : at+headerSize]
		}
		used += int(keySize + valueSize)
	}
	return entries, used, true
}

// tree is a walk through one bucket, in the order of its keys.
type tree struct {
	*pages
	// flags is what each entry must have.
	flags uint32
	visit leafVisitor
	last  []byte
}

// buckets returns each bucket's header by its name.
func (p *pages) buckets() (map[string][]byte, error) {
	headers := map[string][]byte{}
	root := tree{pages: p, flags: bucketEntry, visit: func(_ []byte, entries []entry) error {
		for _, e := range entries {
			headers[string(e.key)] = e.value
		}
		return nil
	}}
	return headers, root.descend(p.Root, nil)
}

func (p *pages) walkBucket(header []byte, visit leafVisitor) error {
	bucket := tree{pages: p, visit: visit}
	if len(header) == headerSize {
		return bucket.descend(native.Uint64(header), nil)
	}
	// A small bucket's only page follows its header.
	if len(header) < 2*headerSize || native.Uint64(header) != 0 || page(header[headerSize:]).kind() != leafPage {
		return damaged("a bucket is overwritten")
	}
	return bucket.walk(header[headerSize:], nil)
}

func (t *tree) descend(id uint64, first []byte) error {
	data, err := t.read(id)
	if err != nil {
		return err
	}
	return t.walk(data, first)
}

// walk is given the key under which the page's parent has it, if it has a parent.
func (t *tree) walk(data page, first []byte) error {
	entries, used, ok := data.entries()
	if len(entries) == 0 {
		ok = ok && first == nil && data.kind() == leafPage
	} else if first != nil {
		ok = bytes.Equal(first, entries[0].key)
	}
	if !ok {
		return damaged("page %d is overwritten", native.Uint64(data))
	}
	if data.kind() == leafPage {
		return t.leaf(data[:used], entries)
	}
	for _, child := range entries {
		if err := t.descend(native.Uint64(child.value), child.key); err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) leaf(data page, entries []entry) error {
	for _, e := range entries {
		if e.flags != t.flags || bytes.Compare(t.last, e.key) >= 0 {
			return damaged("the keys of page %d are out of order", native.Uint64(data))
		}
		t.last = e.key
	}
	return t.visit(data[headerSize:], entries)
}

// checkRest wants every page that no bucket has claimed to be free.
func (p *pages) checkRest() error {
	if p.Freelist == noFreelist {
		return nil // bbolt makes one
	}
	list, err := p.read(p.Freelist)
	if err != nil {
		return err
	}
	const idSize = 8
	ids, count := list[headerSize:], uint64(list.count())
	if count == longFreelist {
		ids, count = ids[idSize:], native.Uint64(ids)
	}
	if list.kind() != freelistPage || count > uint64(len(ids)/idSize) {
		return damaged("its list of free pages is overwritten")
	}
	for id := range slices.Chunk(ids[:count*idSize], idSize) {
		if err := p.claim(native.Uint64(id)); err != nil {
			return err
		}
	}
	if lost := slices.Index(p.claimed[2:], false); lost >= 0 {
		return damaged("nothing leads to page %d", 2+lost)
	}
	return nil
}

package doctor

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"strconv"
)

// bbolt locks a file even to read it, so the store's format is looked up here, by bbolt's layout on disk.

var errNotState = errors.New("not a state file")

const (
	boltMagic            = 0xED0CDAED
	branchPage, leafPage = 1, 2
	// Page headers, elements and bucket headers all have this size.
	headerSize = 16
	// These bounds end the walk through a damaged file.
	maxDepth, maxText = 8, 64
)

type (
	pageHeader struct {
		_            uint64
		Flags, Count uint16
		_            uint32
	}
	metaPage struct {
		_                     pageHeader
		Magic, _, PageSize, _ uint32
		Root, _, _, _, TxID   uint64
	}
	branchElement struct {
		Position, KeySize uint32
		Page              uint64
	}
	leafElement struct{ _, Position, KeySize, ValueSize uint32 }
)

// boltFile reads zeros where it cannot read, which no valid structure consists of.
type boltFile struct {
	io.ReaderAt
	pageSize int64
}

func formatOf(path string) (int, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	meta := decodeAt[metaPage](file, 0)
	if meta.Magic != boltMagic {
		return 0, errNotState
	}
	f := boltFile{file, int64(meta.PageSize)}
	if other := decodeAt[metaPage](f, f.pageSize); other.Magic == boltMagic && other.TxID > meta.TxID {
		meta = other
	}
	root := f.offsetOf(meta.Root)
	if header := decodeAt[pageHeader](f, root); header.Flags == leafPage && header.Count == 0 {
		return 0, nil // created, and killed before the first commit
	}
	bucket, _ := f.find(root, "meta", maxDepth)
	if bucket == 0 {
		return 0, errNotState
	}
	page := bucket + headerSize // a small bucket lies inside its parent
	if own := decodeAt[uint64](f, bucket); own != 0 {
		page = f.offsetOf(own)
	}
	format, err := strconv.Atoi(f.text(f.find(page, "format", maxDepth)))
	if err != nil || format < 1 {
		return 0, errNotState
	}
	return format, nil
}

// find returns where the key's value is in the tree under a page, or zeros.
func (f boltFile) find(page int64, key string, depth int) (offset int64, size uint32) {
	header := decodeAt[pageHeader](f, page)
	for i := int64(header.Count); i > 0 && depth > 0; i-- {
		element := page + i*headerSize
		switch header.Flags {
		case branchPage:
			if e := decodeAt[branchElement](f, element); f.text(element+int64(e.Position), e.KeySize) <= key {
				return f.find(f.offsetOf(e.Page), key, depth-1)
			}
		case leafPage:
			if e := decodeAt[leafElement](f, element); f.text(element+int64(e.Position), e.KeySize) == key {
				return element + int64(e.Position) + int64(e.KeySize), e.ValueSize
			}
		}
	}
	return 0, 0
}

func (f boltFile) offsetOf(page uint64) int64 { return int64(page) * f.pageSize }

func (f boltFile) text(offset int64, size uint32) string {
	text := make([]byte, min(size, maxText))
	n, _ := f.ReadAt(text, offset)
	return string(text[:n])
}

func decodeAt[T any](file io.ReaderAt, offset int64) (value T) {
	_ = binary.Read(io.NewSectionReader(file, offset, int64(binary.Size(value))), binary.NativeEndian, &value) // a failure leaves zeros
	return value
}

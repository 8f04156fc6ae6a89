package table

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	thrift "github.com/parquet-go/parquet-go/format"
)

// openParquet makes a column of each field that is not a list. A field inside another is named outer.inner.
func openParquet(r io.ReaderAt, size int64) (columnarFile, error) {
	source, err := parquet.OpenFile(r, size, parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true), parquet.ReadBufferSize(256<<10))
	if err != nil {
		return nil, fmt.Errorf("the Parquet file is cut short, damaged or in a pipe: %w", err)
	}
	var file columnarFile
	for _, path := range source.Schema().Columns() {
		leaf, _ := source.Schema().Lookup(path...)
		if leaf.MaxRepetitionLevel > 0 {
			continue
		}
		convert, isText := parquetConverter(leaf.Node.Type())
		file = append(file, array{strings.Join(path, "."), int(source.NumRows()), isText, func(yield func(value) bool) error {
			for _, group := range source.RowGroups() {
				if more, err := readChunk(group.ColumnChunks()[leaf.ColumnIndex], convert, yield); err != nil || !more {
					return err
				}
			}
			return nil
		}})
	}
	if len(file) == 0 {
		return nil, errors.New("the Parquet file has no columns of plain values")
	}
	return file, nil
}

func readChunk(chunk parquet.ColumnChunk, convert func(parquet.Value) value, yield func(value) bool) (more bool, err error) {
	values := parquet.NewColumnChunkValueReader(chunk)
	defer func() { _ = values.Close() }()
	batch := make([]parquet.Value, 1024)
	for {
		n, err := values.ReadValues(batch)
		for _, stored := range batch[:n] {
			var v value
			if !stored.IsNull() {
				v = convert(stored)
			}
			if !yield(v) {
				return false, nil
			}
		}
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
	}
}

// parquetConverter gives times as text: as numbers they would be in whichever unit the writer chose.
func parquetConverter(t parquet.Type) (convert func(parquet.Value) value, isText bool) {
	logical := t.LogicalType()
	if logical == nil {
		logical = &thrift.LogicalType{}
	}
	switch l := logical.Value.(type) {
	case *thrift.DecimalType:
		return func(v parquet.Value) value { return decimalValue(v, int(l.Scale)) }, false
	case *thrift.DateType:
		return func(v parquet.Value) value {
			return value{kind: text, text: time.Unix(int64(v.Int32())*86400, 0).UTC().Format(time.DateOnly)}
		}, true
	case *thrift.TimestampType:
		tick := int64(l.Unit.Value.Duration())
		return func(v parquet.Value) value {
			perSecond := int64(time.Second) / tick
			return value{kind: text, text: time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*tick).UTC().Format("2006-01-02T15:04:05.999999999")}
		}, true
	case *thrift.Float16Type:
		half := elementOf("<f2")
		return func(v parquet.Value) value { return half.decode(v.ByteArray()) }, false
	case *thrift.IntType:
		if !l.IsSigned {
			return func(v parquet.Value) value {
				return unsignedValue(v.Uint64() << (64 - l.BitWidth) >> (64 - l.BitWidth))
			}, false
		}
	}
	return plainValue, t.Kind() == parquet.ByteArray || t.Kind() == parquet.FixedLenByteArray
}

func plainValue(v parquet.Value) value {
	switch v.Kind() {
	case parquet.Boolean:
		return booleanValue(v.Boolean())
	case parquet.Int32:
		return integerValue(int64(v.Int32()))
	case parquet.Int64:
		return integerValue(v.Int64())
	case parquet.Float:
		return value{kind: float, number: float64(v.Float())}
	case parquet.Double:
		return value{kind: float, number: v.Double()}
	default:
		return value{kind: text, text: string(v.ByteArray())}
	}
}

func decimalValue(v parquet.Value, scale int) value {
	unscaled := big.NewInt(plainValue(v).integer)
	if v.Kind() != parquet.Int32 && v.Kind() != parquet.Int64 {
		b := v.ByteArray()
		if unscaled.SetBytes(b); len(b) > 0 && b[0] >= 0x80 { // two's complement
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	exact := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
	x, _ := exact.Float64()
	return value{kind: float, number: x, text: exact.FloatString(scale)}
}

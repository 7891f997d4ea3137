// Stages 2 and 3: normalize and hash.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math"

	"github.com/cespare/xxhash"
	"github.com/valyala/fastjson"
)

const (
	maxSignals = 64
	multiplier = 0x9E3779B97F4A7C15
	hardware   = 0
	software   = 1
)

type definition struct {
	Name, Type string
	Tier       int
}

var (
	signals   []definition
	positions = map[string]int{}
	jsonTypes = map[string]fastjson.Type{"STRING": fastjson.TypeString, "NUMBER": fastjson.TypeNumber,
		"BOOLEAN": fastjson.TypeTrue, "SET": fastjson.TypeArray, "LIST": fastjson.TypeArray}
	expected [maxSignals]fastjson.Type
)

func loadSignals(table string) {
	if err := json.Unmarshal([]byte(table), &signals); err != nil {
		log.Fatal(err)
	}
	for position, signal := range signals {
		positions[signal.Name], expected[position] = position, jsonTypes[signal.Type]
	}
}

func (v *visit) normalize(record []byte) error {
	parsed, err := v.parser.ParseBytes(record)
	if err != nil {
		return err
	}
	object, err := parsed.Object()
	if err != nil {
		return err
	}
	object.Visit(func(name []byte, value *fastjson.Value) {
		if position, known := positions[string(name)]; known && err == nil {
			v.values[position], err = v.hashOf(position, value)
		} else if string(name) == "url" {
			v.url = append(v.url[:0], value.GetStringBytes()...)
		}
	})
	return err
}

func (v *visit) hashOf(position int, value *fastjson.Value) (uint64, error) {
	signal, kind := &signals[position], value.Type()
	switch {
	case kind == fastjson.TypeNull:
		return 0, nil
	case kind == fastjson.TypeFalse && expected[position] == fastjson.TypeTrue:
		return 1, nil
	case kind != expected[position]:
		return 0, fmt.Errorf("%s has the wrong type", signal.Name)
	case kind == fastjson.TypeTrue:
		return 2, nil
	case kind == fastjson.TypeNumber:
		return uint64(math.Round(value.GetFloat64()*1000))*multiplier + 1, nil
	case kind == fastjson.TypeArray:
		return hashList(value.GetArray(), signal.Type == "LIST")
	case signal.Name == "user_agent":
		v.userAgent = append(v.userAgent[:0], value.GetStringBytes()...)
		return xxhash.Sum64(v.withoutVersions(v.userAgent)), nil
	}
	return xxhash.Sum64(value.GetStringBytes()), nil
}

func hashList(items []*fastjson.Value, isOrdered bool) (uint64, error) {
	total := uint64(1)
	for _, item := range items {
		text, err := item.StringBytes()
		if err != nil {
			return 0, err
		}
		if isOrdered {
			total *= multiplier
		}
		total += xxhash.Sum64(text)
	}
	return total, nil
}

func (v *visit) withoutVersions(userAgent []byte) []byte {
	v.text = v.text[:0]
	for _, c := range userAgent {
		if (c < '0' || c > '9') && c != '.' && c != '_' {
			v.text = append(v.text, c)
		}
	}
	return v.text
}

func (v *visit) hashTiers() {
	v.tiers = [3]uint64{}
	for position := range signals {
		tier := &v.tiers[signals[position].Tier]
		*tier = (*tier^*tier>>29)*multiplier + v.values[position]
	}
}

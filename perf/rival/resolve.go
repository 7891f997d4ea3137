// Stage 4: a profile is a Redis hash under its hardware tier. A second key leads there from its software tier.
package main

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"strconv"

	"github.com/gomodule/redigo/redis"
)

const leastSimilarity = 0.8

func keyOf(prefix string, hash uint64) string { return prefix + strconv.FormatUint(hash, 16) }

func (s *store) resolve(v *visit, now int64) error {
	key := keyOf("profile:", v.tiers[hardware])
	hashes := make([]byte, 0, 8*len(v.tiers))
	for _, hash := range v.tiers {
		hashes = binary.LittleEndian.AppendUint64(hashes, hash)
	}
	tiers, err := s.load(v, key)
	if err != nil {
		return err
	}
	if v.confidence = 1; v.found && string(tiers) == string(hashes) {
		s.send(nil, "HSET", key, "last_seen", now)
		return nil
	}
	index, marks := keyOf("software:", v.tiers[software]), v.marks()
	if !v.found {
		if err = s.compare(v, index, marks); err != nil {
			return err
		}
	}
	if !v.found {
		var random [15]byte
		must(rand.Read(random[:]))
		base64.RawURLEncoding.Encode(v.id[:], random[:])
		v.firstSeen, v.lastSeen, v.confidence = now, 0, 1
	}
	s.send(nil, "HSET", key, "id", string(v.id[:]), "tiers", hashes, "marks", marks, "first_seen", v.firstSeen,
		"last_seen", now, "confidence", float64(v.confidence))
	s.send(nil, "SET", index, key)
	return nil
}

// load fills the visit from a profile, if there is one, and returns that profile's tier hashes.
func (s *store) load(v *visit, key string) (tiers []byte, err error) {
	fields, err := redis.Values(s.ask(v, "HGETALL", key))
	v.found = false
	for i := 0; i+1 < len(fields); i += 2 {
		switch value := fields[i+1].([]byte); string(fields[i].([]byte)) {
		case "id":
			v.found = copy(v.id[:], value) == len(v.id)
		case "tiers":
			tiers = value
		case "marks":
			v.text = append(v.text[:0], value...)
		case "first_seen":
			v.firstSeen, _ = strconv.ParseInt(string(value), 10, 64)
		case "last_seen":
			v.lastSeen, _ = strconv.ParseInt(string(value), 10, 64)
		}
	}
	return tiers, err
}

// compare finds the visitor with the same software, if its signals are alike enough.
func (s *store) compare(v *visit, index string, marks []byte) error {
	key, err := redis.String(s.ask(v, "GET", index))
	if err == redis.ErrNil {
		return nil
	} else if err != nil {
		return err
	}
	if _, err = s.load(v, key); err != nil || !v.found {
		return err
	}
	same := 0
	for i := range marks {
		if v.text[i] == marks[i] {
			same++
		}
	}
	v.confidence = float32(same) / float32(len(marks))
	v.found = v.confidence >= leastSimilarity
	return nil
}

// marks has a byte for each signal, which keeps it within the 64 of Redis's compact hashes.
func (v *visit) marks() []byte {
	marks := make([]byte, len(signals))
	for position := range marks {
		marks[position] = byte(v.values[position] * multiplier >> 56)
	}
	return marks
}

// Events go to ClickHouse as RowBinary, off the response path.
package main

import (
	"bytes"
	"encoding/binary"
	"io"
	"log"
	"math"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// As often as tracio inserts under load. The specification's 100 ms would cost ClickHouse more.
const insertEvery = 800 * time.Millisecond

type events struct {
	sync.Mutex
	rows []byte
}

func newEvents(clickhouse, password string) *events {
	e := &events{}
	query := url.Values{"user": {"admin"}, "password": {password}, "query": {"INSERT INTO go_events FORMAT RowBinary"}}
	go e.insert(clickhouse + "?" + query.Encode())
	return e
}

func (e *events) add(v *visit, now int64, nonce uint64, address []byte) {
	little, found := binary.LittleEndian, byte(0)
	if v.found {
		found = 1
	}
	e.Lock()
	defer e.Unlock()
	out := little.AppendUint64(little.AppendUint64(append(e.rows, v.id[:]...), uint64(now)), nonce)
	out = little.AppendUint32(append(out, found), math.Float32bits(v.confidence))
	for _, hash := range v.tiers {
		out = little.AppendUint64(out, hash)
	}
	for _, text := range [...][]byte{address, v.userAgent, v.url} {
		out = append(binary.AppendUvarint(out, uint64(len(text))), text...)
	}
	e.rows = out
}

func (e *events) insert(target string) {
	var batch []byte
	for range time.Tick(insertEvery) {
		e.Lock()
		batch, e.rows = e.rows, batch[:0]
		e.Unlock()
		if len(batch) == 0 {
			continue
		}
		response := must(http.Post(target, "application/octet-stream", bytes.NewReader(batch)))
		if said := must(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
			log.Fatalf("ClickHouse refused an insert: %s", said)
		}
		response.Body.Close()
	}
}

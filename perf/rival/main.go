// The specification's five stages in Go, as the rival of perf/throughput.py.
//
// It opens the same envelopes as tracio, and does less: no risk findings, address data, replay detection, verdicts for
// decisions, weighted matching, limits or spool. It has one Redis node, and so no ring.
//
// Arguments: the port, Redis's socket, ClickHouse's URL and password, and the table of signals as JSON.
// With RIVAL_PROFILE=FILE it writes a CPU profile there when it is stopped.
package main

import (
	"encoding/base64"
	"fmt"
	"log"
	"math/rand"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/pprof"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fastjson"
)

// A visit holds all that one request needs, so that a pool can spare its allocations.
type visit struct {
	parser     fastjson.Parser
	plain      []byte
	associated []byte
	text       []byte
	key        [32]byte
	hasToken   bool
	values     [maxSignals]uint64 // a hash of each signal; 0 is unknown
	tiers      [3]uint64
	userAgent  []byte
	url        []byte
	replies    chan reply

	id         [20]byte
	found      bool
	confidence float32
	firstSeen  int64
	lastSeen   int64
}

var visits = sync.Pool{New: func() any { return &visit{replies: make(chan reply, 1)} }}

type server struct {
	keys   *keys
	store  *store
	events *events
}

func (s *server) handle(ctx *fasthttp.RequestCtx) {
	switch string(ctx.Path()) {
	case "/v1/identify":
		s.identify(ctx)
	case "/v1/keys":
		fmt.Fprintf(ctx, `{"key_id":1,"public_key":"%s"}`, base64.RawURLEncoding.EncodeToString(s.keys.point))
	default:
		ctx.NotFound()
	}
}

func (s *server) identify(ctx *fasthttp.RequestCtx) {
	v := visits.Get().(*visit)
	defer visits.Put(v)
	v.values, v.userAgent, v.url = [maxSignals]uint64{}, v.userAgent[:0], v.url[:0]
	site, now, nonce := ctx.QueryArgs().Peek("key"), time.Now().UnixMilli(), rand.Uint64()
	if err := s.keys.open(v, ctx.PostBody(), site, v.normalize); err != nil {
		ctx.Error(err.Error(), fasthttp.StatusBadRequest)
		return
	}
	v.hashTiers()
	if err := s.store.resolve(v, now); err != nil {
		ctx.Error(err.Error(), fasthttp.StatusServiceUnavailable)
		return
	}
	ctx.SetContentType("application/json")
	ctx.Response.Header.SetBytesV("Access-Control-Allow-Origin", ctx.Request.Header.Peek("Origin"))
	ctx.SetBody(s.serialize(v, site, now, nonce))
	s.events.add(v, now, nonce, ctx.Request.Header.Peek("X-Forwarded-For"))
}

func (s *server) serialize(v *visit, site []byte, now int64, nonce uint64) []byte {
	out := strconv.AppendInt(append(v.text[:0], `{"event_id":"`...), now, 10)
	out = strconv.AppendUint(append(out, '.'), nonce, 36)
	out = append(append(out, `","visitor_id":"`...), v.id[:]...)
	out = strconv.AppendBool(append(out, `","visitor_found":`...), v.found)
	out = strconv.AppendFloat(append(out, `,"confidence":`...), float64(v.confidence), 'g', -1, 32)
	out = strconv.AppendInt(append(out, `,"first_seen_at":`...), v.firstSeen, 10)
	out = strconv.AppendInt(append(out, `,"last_seen_at":`...), v.lastSeen, 10)
	if !v.hasToken {
		out = append(append(append(out, `,"token":"`...), s.keys.token(v, site)...), '"')
	}
	v.text = append(out, '}')
	return v.text
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	port, socket, clickhouse, password, table := os.Args[1], os.Args[2], os.Args[3], os.Args[4], os.Args[5]
	debug.SetGCPercent(800) // the live heap is a few megabytes
	loadSignals(table)
	s := &server{newKeys(), newStore(socket), newEvents(clickhouse, password)}
	if path := os.Getenv("RIVAL_PROFILE"); path != "" {
		pprof.StartCPUProfile(must(os.Create(path)))
		defer pprof.StopCPUProfile()
	}
	http := fasthttp.Server{Handler: s.handle, ReadBufferSize: 8192, NoDefaultServerHeader: true}
	go func() { log.Fatal(http.ListenAndServe("127.0.0.1:" + port)) }()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
}

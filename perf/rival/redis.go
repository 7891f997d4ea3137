// One pipelined connection to Redis. The commands of all requests leave together.
package main

import (
	"log"
	"runtime"

	"github.com/gomodule/redigo/redis"
)

const maxPending = 8192

type reply struct {
	value any
	err   error
}

type command struct {
	name      string
	arguments []any
	replies   chan reply // nil if nobody waits
}

type store struct {
	connection redis.Conn
	commands   chan command
	pending    chan chan reply
}

func newStore(socket string) *store {
	s := &store{must(redis.Dial("unix", socket)), make(chan command, maxPending), make(chan chan reply, maxPending)}
	go s.write()
	go s.read()
	return s
}

func (s *store) send(replies chan reply, name string, arguments ...any) {
	s.commands <- command{name, arguments, replies}
}

func (s *store) ask(v *visit, name string, arguments ...any) (any, error) {
	s.send(v.replies, name, arguments...)
	answer := <-v.replies
	return answer.value, answer.err
}

func (s *store) write() {
	for next := range s.commands {
		s.pending <- next.replies
		err := s.connection.Send(next.name, next.arguments...)
		if len(s.commands) == 0 {
			runtime.Gosched() // the requests that are ready to run can join this write
		}
		if len(s.commands) == 0 {
			err = s.connection.Flush()
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func (s *store) read() {
	for replies := range s.pending {
		value, err := s.connection.Receive()
		if replies != nil {
			replies <- reply{value, err}
		} else if err != nil {
			log.Fatal(err)
		}
	}
}

// Command program is package kv as a server, as its adapter, or as a Maelstrom node.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/lossybench/lossybench/node/load/internal/testdata/kv"
)

type message struct {
	Src  string  `json:"src"`
	Dest string  `json:"dest"`
	Body kv.Body `json:"body"`
}

var printing sync.Mutex

func send(m message) {
	printing.Lock()
	defer printing.Unlock()
	check(json.NewEncoder(os.Stdout).Encode(m))
}

func (m message) answer(body kv.Body) { send(message{m.Dest, m.Src, body}) }

func main() {
	switch kind, bug := os.Args[1], os.Args[2]; kind {
	case "server":
		serve(bug)
	case "adapter":
		follow(bug, adapt)
	default:
		follow(bug, route(bug))
	}
}

func serve(bug string) {
	path := filepath.Join(os.Getenv("LOSSYBENCH_DIR"), "log")
	earlier, _ := os.ReadFile(path)
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	check(err)
	primary := kv.NewPrimary(bug, slices.Collect(bytes.Lines(earlier)), func(record []byte) {
		_, err := file.Write(append(record, '\n'))
		check(err)
	})
	listener, err := net.Listen("tcp4", ":80")
	check(err)
	primary.Accept(listener)
}

func follow(bug string, pass func(message)) {
	cache := kv.Cache{Bug: bug}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var m message
		check(json.Unmarshal(lines.Bytes(), &m))
		cached, hit := cache.Answer(m.Body)
		switch {
		case m.Body.Type == "init":
			m.answer(m.Body.Reply(nil, 0))
		case hit:
			m.answer(cached)
		default:
			pass(m)
		}
	}
}

func adapt(m message) {
	dial := func() (net.Conn, error) {
		return net.DialTimeout("tcp4", os.Getenv("LOSSYBENCH_ROLE_SERVER")+":80", 5*time.Second)
	}
	go func() { m.answer(kv.Call(dial, m.Body)) }()
}

// route passes a request to n0. A Maelstrom node has no disk, so n0 keeps the values in
// the service lin-kv, which answers the client. With the bug, it keeps them in memory.
func route(bug string) func(message) {
	memory := kv.NewPrimary(kv.LostWrite, nil, nil)
	return func(m message) {
		switch {
		case m.Dest != "n0":
			send(message{m.Src, "n0", m.Body})
		case bug == kv.LostWrite:
			m.answer(memory.Apply(m.Body))
		default:
			send(message{m.Src, "lin-kv", m.Body})
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

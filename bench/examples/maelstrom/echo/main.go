// Command echo is a Maelstrom node for the workload maelstrom-echo.
package main

import (
	"bufio"
	"encoding/json"
	"log"
	"os"
)

type message struct {
	Src  string `json:"src"`
	Dest string `json:"dest"`
	Body body   `json:"body"`
}

type body struct {
	Type      string          `json:"type"`
	MsgID     int             `json:"msg_id,omitempty"`
	InReplyTo int             `json:"in_reply_to,omitempty"`
	Echo      json.RawMessage `json:"echo,omitempty"`
}

func main() {
	input, output := bufio.NewScanner(os.Stdin), json.NewEncoder(os.Stdout)
	for input.Scan() {
		var request message
		if err := json.Unmarshal(input.Bytes(), &request); err != nil {
			log.Fatal(err)
		}
		answer := body{Type: request.Body.Type + "_ok", InReplyTo: request.Body.MsgID, Echo: request.Body.Echo}
		if err := output.Encode(message{Src: request.Dest, Dest: request.Src, Body: answer}); err != nil {
			log.Fatal(err)
		}
	}
}

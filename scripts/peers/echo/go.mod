module github.com/lossybench/lossybench/scripts/peers/echo

go 1.26.0

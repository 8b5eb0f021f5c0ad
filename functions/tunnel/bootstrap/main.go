// Command bootstrap is the tunnel function on AWS Lambda.
package main

import (
	"context"
	"log"

	"toolgate/functions/tunnel"
	"toolgate/shared/lambdahttp"
	"toolgate/shared/stack/awsstack"
)

func main() {
	s, err := awsstack.FromEnv(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	lambdahttp.Start(tunnel.New(s))
}

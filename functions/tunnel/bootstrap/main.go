// Command bootstrap is the tunnel function on AWS Lambda.
package main

import (
	"context"
	"crypto/x509"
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
	// Lambda gives an instance a whole core only while it starts. A door waits for
	// this one's first claim, so the roots are loaded now, and not by that claim's TLS.
	if _, err := x509.SystemCertPool(); err != nil {
		log.Fatal(err)
	}
	lambdahttp.Start(tunnel.New(s))
}

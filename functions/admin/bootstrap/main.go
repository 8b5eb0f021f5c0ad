// Command bootstrap is the admin function on AWS Lambda. It also takes {"kind":"sweep"} each minute.
package main

import (
	"context"
	"log"

	"toolgate/functions/admin"
	"toolgate/shared/lambdahttp"
	"toolgate/shared/stack/awsstack"
)

func main() {
	s, err := awsstack.FromEnv(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	lambdahttp.StartWithJobs(admin.New(s), admin.Sweeper(s))
}

AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Toolgate, a serverless MCP gateway.

Metadata:
  cfn-lint:
    config: { ignore_checks: [W1033] } # It splits the empty default of SecurityGroupIds, which the Rules keep from being used.

Parameters:
  DomainName:
    Type: String
    Default: ""
    MaxLength: 253
    AllowedPattern: '^(([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]*[a-z0-9])?$'
    ConstraintDescription: must be a host name alone, in lower case, such as toolgate.example.com
    Description: A domain of your own for the gateway. MCP clients need one to sign people in.
  CertificateArn:
    Type: String
    Default: ""
    AllowedPattern: '^(arn:[a-z-]+:acm:[a-z0-9-]+:[0-9]{12}:certificate/[a-z0-9-]+)?$'
    ConstraintDescription: must be the ARN of a certificate in AWS Certificate Manager
    Description: A certificate for DomainName, issued in the stack's own region.
  HostedZoneId:
    Type: String
    Default: ""
    AllowedPattern: '^(Z[A-Z0-9]+)?$'
    ConstraintDescription: must be the id of a hosted zone, such as Z0123456789ABCDEFGHIJ
    Description: The public Route 53 zone in which to create the record of DomainName. Without it, point the name at the output DomainTarget yourself.

  KmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: '^(arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/[a-z0-9-]+)?$'
    ConstraintDescription: must be the ARN of a key, not of an alias
    Description: A symmetric KMS key of your own for the tables, secrets and logs. Without it, AWS's keys encrypt them.
  SecondKmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: '^(arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/[a-z0-9-]+)?$'
    ConstraintDescription: must be the ARN of a key, not of an alias
    Description: Another key that the roles may use. When you change or clear KmsKeyArn, put the previous key here until its secrets have moved.
  BedrockModels:
    Type: String
    Default: "*"
    AllowedPattern: '^[A-Za-z0-9.:*_-]*$'
    Description: The foundation models that a model route may use at this account's cost, such as anthropic.*. Empty for none. Only * includes the account's provisioned, imported and custom models.

  ExemptHosts:
    Type: String
    Default: ""
    AllowedPattern: '^([^\s,]+:([0-9]+|\*)(, ?[^\s,]+:([0-9]+|\*))*)?$'
    ConstraintDescription: must be HOST:PORT, *.SUFFIX:PORT or ADDRESS/BITS:PORT, with commas between them
    Description: >-
      What may be private, with commas between: HOST:PORT, *.SUFFIX:PORT or ADDRESS/BITS:PORT. A PORT of * is any.
      It applies only to URLs that an administrator has configured.
  PrivateCaCertificates:
    Type: String
    Default: ""
    MaxLength: 3500 # Lambda allows 4 KB for the whole environment.
    Description: Root certificates in PEM, with or without line breaks, to trust for URLs that an administrator has configured.
  SubnetIds:
    Type: String
    Default: ""
    AllowedPattern: '^(subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*)?$'
    ConstraintDescription: must be subnet ids with commas, and no spaces, between them
    Description: Existing private subnets for the functions that connect outwards. They need a route to AWS's services and to your providers.
  SecurityGroupIds:
    Type: String
    Default: ""
    AllowedPattern: '^(sg-[0-9a-f]+(,sg-[0-9a-f]+)*)?$'
    ConstraintDescription: must be security group ids with commas, and no spaces, between them
    Description: Existing security groups, to go with SubnetIds.
  SubnetEgressAddresses:
    Type: String
    Default: ""
    AllowedPattern: '^([0-9]{1,3}(\.[0-9]{1,3}){3}(, ?[0-9]{1,3}(\.[0-9]{1,3}){3})*)?$'
    ConstraintDescription: must be IPv4 addresses with commas between them
    Description: The public addresses by which those subnets leave, for the API to publish.
  FixedEgress:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Creates a VPC with two NAT gateways, which are billed by the hour, so that connections come from two fixed addresses.

  RequestsPerSecond:
    Type: Number
    Default: 500
    MinValue: 1
    Description: The steady rate above which API Gateway answers 429.
  RequestBurst:
    Type: Number
    Default: 1000
    MinValue: 1
    Description: How many requests may arrive at once above that rate.
  DoorConcurrency:
    Type: Number
    Default: 0
    MinValue: 0
    Description: Lambda instances reserved for, and the most that may run of, each of the chat and mcp functions. 0 shares the account's pool.

  AlarmEmail:
    Type: String
    Default: ""
    AllowedPattern: '^([^\s@]+@[^\s@]+)?$'
    ConstraintDescription: must be one email address
    Description: An address to subscribe to the alarms.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Description: How long the functions' logs are kept.

Rules:
  ADomainGoesWithACertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs CertificateArn.
  NoDomainSettingsWithoutADomain:
    RuleCondition: !Equals [!Ref DomainName, ""]
    Assertions:
      - Assert: !And [!Equals [!Ref CertificateArn, ""], !Equals [!Ref HostedZoneId, ""]]
        AssertDescription: CertificateArn and HostedZoneId need DomainName.
  SubnetsGoWithSecurityGroups:
    RuleCondition: !Not [!Equals [!Ref SubnetIds, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref SecurityGroupIds, ""]]
        AssertDescription: SubnetIds needs SecurityGroupIds.
      - Assert: !Equals [!Ref FixedEgress, "false"]
        AssertDescription: FixedEgress makes a VPC of its own. With SubnetIds, give SubnetEgressAddresses instead.
  NoNetworkSettingsWithoutSubnets:
    RuleCondition: !Equals [!Ref SubnetIds, ""]
    Assertions:
      - Assert: !And [!Equals [!Ref SecurityGroupIds, ""], !Equals [!Ref SubnetEgressAddresses, ""]]
        AssertDescription: SecurityGroupIds and SubnetEgressAddresses need SubnetIds.

Conditions:
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  HasZone: !And [!Condition HasDomain, !Not [!Equals [!Ref HostedZoneId, ""]]]
  HasKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  HasSecondKey: !Not [!Equals [!Ref SecondKmsKeyArn, ""]]
  HasAnyKey: !Or [!Condition HasKey, !Condition HasSecondKey]
  HasBedrock: !Not [!Equals [!Ref BedrockModels, ""]]
  HasAllOfBedrock: !Equals [!Ref BedrockModels, "*"]
  HasEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  Reserves: !Not [!Equals [!Ref DoorConcurrency, "0"]]
  OwnVpc: !Equals [!Ref FixedEgress, "true"]
  InVpc: !Or [!Condition OwnVpc, !Not [!Equals [!Ref SubnetIds, ""]]]
  HasAddresses: !Or [!Condition OwnVpc, !Not [!Equals [!Ref SubnetEgressAddresses, ""]]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [arm64]
    Environment:
      Variables:
        TOOLGATE_STACK: !Ref AWS::StackName
        TOOLGATE_DOMAIN: !Ref DomainName
        TOOLGATE_EXEMPT_HOSTS: !Ref ExemptHosts
        TOOLGATE_PRIVATE_CAS: !Ref PrivateCaCertificates
        TOOLGATE_EGRESS_ADDRESSES: !If [OwnVpc, !Sub "${AddressA},${AddressB}", !Ref SubnetEgressAddresses]
        TOOLGATE_KMS_KEY: !Ref KmsKeyArn
        # Empty means AWS itself. They are here because `sam local` sets only the variables that a template names.
        AWS_ENDPOINT_URL: ""
        AWS_ENDPOINT_URL_LAMBDA: ""

Resources:
  # A REST API, since an HTTP API cannot stream. Regional, since an edge-optimised one drops a stream that idles.
  Api:
    Type: AWS::Serverless::Api
    Properties:
      Name: !Ref AWS::StackName
      StageName: live
      OpenApiVersion: 3.0.1 # Without it SAM adds a second stage.
      EndpointConfiguration: { Type: REGIONAL }
      DisableExecuteApiEndpoint: false # The default. Without it cfn-lint cannot read GatewayResponses.
      MethodSettings:
        - { ResourcePath: "/*", HttpMethod: "*", ThrottlingRateLimit: !Ref RequestsPerSecond, ThrottlingBurstLimit: !Ref RequestBurst }
      GatewayResponses:
        DEFAULT_4XX:
          ResponseTemplates:
            application/json: >-
              {"error":{"type":"invalid_request_error","code":"invalid_request","param":null,"request_id":"$context.requestId",
              "message":$context.error.messageString}}
        DEFAULT_5XX:
          ResponseTemplates:
            application/json: >-
              {"error":{"type":"api_error","code":"internal_error","param":null,"request_id":"$context.requestId",
              "message":$context.error.messageString}}
        # What API Gateway calls a path that it does not know.
        MISSING_AUTHENTICATION_TOKEN:
          StatusCode: 404
          ResponseTemplates:
            application/json: >-
              {"error":{"type":"not_found_error","code":"not_found","param":null,"request_id":"$context.requestId",
              "message":"There is no such route. Routes begin with /v1/, /api/v1/ or /mcp."}}
        REQUEST_TOO_LARGE:
          StatusCode: 413
          ResponseTemplates:
            application/json: >-
              {"error":{"type":"invalid_request_error","code":"request_too_large","param":null,"request_id":"$context.requestId",
              "message":"The request body is larger than the limit of 4 MB."}}
        THROTTLED:
          StatusCode: 429
          ResponseTemplates:
            application/json: >-
              {"error":{"type":"rate_limit_error","code":"throttled","param":null,"request_id":"$context.requestId",
              "message":"API Gateway is limiting the rate of requests. Retry shortly."}}

  # Mapped at the root, since an OAuth client looks for /.well-known there, and a stage's path would hide it.
  Domain:
    Type: AWS::ApiGateway::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Ref DomainName
      RegionalCertificateArn: !Ref CertificateArn
      EndpointConfiguration: { Types: [REGIONAL] }
      SecurityPolicy: TLS_1_2

  DomainMapping:
    Type: AWS::ApiGateway::BasePathMapping
    Condition: HasDomain
    Properties: { DomainName: !Ref Domain, RestApiId: !Ref Api, Stage: !Ref Api.Stage }

  DomainRecord:
    Type: AWS::Route53::RecordSet
    Condition: HasZone
    Properties:
      HostedZoneId: !Ref HostedZoneId
      Name: !Ref DomainName
      Type: A
      AliasTarget: { DNSName: !GetAtt Domain.RegionalDomainName, HostedZoneId: !GetAtt Domain.RegionalHostedZoneId }

  Chat:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: go1.x }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-chat
      CodeUri: functions/chat/bootstrap
      MemorySize: 512
      Timeout: 300 # Longer than a request may take, and shorter than its lease.
      Role: !GetAtt ChatRole.Arn
      LoggingConfig: { LogGroup: !Ref ChatLogs }
      ReservedConcurrentExecutions: !If [Reserves, !Ref DoorConcurrency, !Ref AWS::NoValue]
      VpcConfig: !If
        - InVpc
        - SubnetIds: !If [OwnVpc, [!Ref PrivateSubnetA, !Ref PrivateSubnetB], !Split [",", !Ref SubnetIds]]
          SecurityGroupIds: !If [OwnVpc, [!Ref OutboundOnly], !Split [",", !Ref SecurityGroupIds]]
        - !Ref AWS::NoValue
      Events:
        Routes:
          Type: Api
          Properties:
            RestApiId: !Ref Api
            Path: /v1/{proxy+}
            Method: ANY
            ResponseTransferMode: RESPONSE_STREAM # SAM takes any other word, STREAM too, to mean buffered.
            TimeoutInMillis: 300000

  ChatLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-chat
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  ChatRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !Ref PendingEvidencePolicy
        - !Ref OfferedSecretsPolicy
        - !Ref VpcPolicy
        - !If [HasBedrock, !Ref BedrockPolicy, !Ref AWS::NoValue]
        - !If [HasAnyKey, !Ref KeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: chat
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-registry
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-toolcache
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-state
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/*
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-discovery
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-approvals
              - { Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt ChatLogs.Arn }

  Mcp:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: go1.x }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-mcp
      CodeUri: functions/mcp/bootstrap
      MemorySize: 512
      Timeout: 300
      Role: !GetAtt McpRole.Arn
      LoggingConfig: { LogGroup: !Ref McpLogs }
      ReservedConcurrentExecutions: !If [Reserves, !Ref DoorConcurrency, !Ref AWS::NoValue]
      VpcConfig: !If
        - InVpc
        - SubnetIds: !If [OwnVpc, [!Ref PrivateSubnetA, !Ref PrivateSubnetB], !Split [",", !Ref SubnetIds]]
          SecurityGroupIds: !If [OwnVpc, [!Ref OutboundOnly], !Split [",", !Ref SecurityGroupIds]]
        - !Ref AWS::NoValue
      Events:
        Endpoint:
          Type: Api
          Properties:
            RestApiId: !Ref Api
            Path: /mcp
            Method: ANY
            ResponseTransferMode: RESPONSE_STREAM
            TimeoutInMillis: 300000

  McpLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-mcp
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  McpRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !Ref PendingEvidencePolicy
        - !Ref OfferedSecretsPolicy
        - !Ref VpcPolicy
        - !If [HasAnyKey, !Ref KeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: mcp
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-registry
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-toolcache
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-state
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/*
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-discovery
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-approvals
              - { Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt McpLogs.Arn }

  Actions:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: go1.x }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-actions
      CodeUri: functions/actions/bootstrap
      MemorySize: 512
      Timeout: 29
      Role: !GetAtt ActionsRole.Arn
      LoggingConfig: { LogGroup: !Ref ActionsLogs }
      Events:
        Actions:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/actions", Method: ANY, TimeoutInMillis: 29000 }
        Action:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/actions/{proxy+}", Method: ANY, TimeoutInMillis: 29000 }
        Conversation:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/conversations/{proxy+}", Method: ANY, TimeoutInMillis: 29000 }

  ActionsLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-actions
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  ActionsRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !Ref PendingEvidencePolicy
        - !If [HasAnyKey, !Ref KeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: actions
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-registry
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-state
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-approvals
              - { Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt ActionsLogs.Arn }

  Approvals:
    Type: AWS::Serverless::Function
    DependsOn: [RegistryTable, StateTable, EvidenceTable] # Its first sweep needs them.
    Metadata: { BuildMethod: go1.x }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-approvals
      CodeUri: functions/approvals/bootstrap
      MemorySize: 256
      Timeout: 300 # For sending notifications. Its routes end at 29 s.
      Role: !GetAtt ApprovalsRole.Arn
      LoggingConfig: { LogGroup: !Ref ApprovalsLogs }
      VpcConfig: !If
        - InVpc
        - SubnetIds: !If [OwnVpc, [!Ref PrivateSubnetA, !Ref PrivateSubnetB], !Split [",", !Ref SubnetIds]]
          SecurityGroupIds: !If [OwnVpc, [!Ref OutboundOnly], !Split [",", !Ref SecurityGroupIds]]
        - !Ref AWS::NoValue
      EventInvokeConfig:
        MaximumRetryAttempts: 0 # The work is a stored row, so the next sweep repeats a job that failed or was dropped.
        MaximumEventAgeInSeconds: 300
        DestinationConfig: { OnFailure: { Type: SQS, Destination: !GetAtt FailedJobs.Arn } }
      Events:
        Approvals:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/approvals", Method: ANY, TimeoutInMillis: 29000 }
        Approval:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/approvals/{proxy+}", Method: ANY, TimeoutInMillis: 29000 }
        Callbacks:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/callbacks/{proxy+}", Method: ANY, TimeoutInMillis: 29000 }
        Sweep:
          Type: Schedule
          Properties: { Schedule: rate(1 minute), Input: '{"kind":"sweep"}' }

  ApprovalsLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-approvals
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  ApprovalsRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !Ref PendingEvidencePolicy
        - !Ref OfferedSecretsPolicy
        - !Ref VpcPolicy
        - !If [HasAnyKey, !Ref KeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: approvals
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-registry
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-state
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/*
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-approvals
              - { Effect: Allow, Action: ["sqs:SendMessage"], Resource: !GetAtt FailedJobs.Arn }
              - { Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt ApprovalsLogs.Arn }

  # It is in no VPC, so a fault in the network cannot stop a revocation.
  Admin:
    Type: AWS::Serverless::Function
    DependsOn: [RegistryTable, StateTable, EvidenceTable] # It starts to sweep as soon as it exists.
    Metadata: { BuildMethod: go1.x }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-admin
      CodeUri: functions/admin/bootstrap
      MemorySize: 256
      Timeout: 29
      Role: !GetAtt AdminRole.Arn
      LoggingConfig: { LogGroup: !Ref AdminLogs }
      EventInvokeConfig:
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 300
        DestinationConfig: { OnFailure: { Type: SQS, Destination: !GetAtt FailedJobs.Arn } }
      Events:
        Routes:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/{proxy+}", Method: ANY, TimeoutInMillis: 29000 }
        Sweep:
          Type: Schedule
          Properties: { Schedule: rate(1 minute), Input: '{"kind":"sweep"}' }

  AdminLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-admin
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  AdminRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !Ref PendingEvidencePolicy
        - !Ref OfferedSecretsPolicy
        - !If [HasAnyKey, !Ref KeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: admin
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-registry
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-state
              - Effect: Allow
                Action: ["dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-state
                Condition:
                  ForAllValues:StringLike: { "dynamodb:LeadingKeys": ["newcomer#*"] }
                  "Null": { "dynamodb:LeadingKeys": "false" }
              - Effect: Allow
                Action: ["secretsmanager:CreateSecret", "secretsmanager:PutSecretValue", "secretsmanager:DeleteSecret",
                  "secretsmanager:DescribeSecret"]
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/*
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-discovery
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-approvals
              - { Effect: Allow, Action: ["sqs:SendMessage"], Resource: !GetAtt FailedJobs.Arn }
              - { Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt AdminLogs.Arn }

  Identity:
    Type: AWS::Serverless::Function
    DependsOn: [RegistryTable, StateTable, EvidenceTable] # Its first sweep needs them.
    Metadata: { BuildMethod: go1.x }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-identity
      CodeUri: functions/identity/bootstrap
      MemorySize: 512
      Timeout: 120 # For its sweep. Its routes end at 29 s.
      Role: !GetAtt IdentityRole.Arn
      LoggingConfig: { LogGroup: !Ref IdentityLogs }
      VpcConfig: !If
        - InVpc
        - SubnetIds: !If [OwnVpc, [!Ref PrivateSubnetA, !Ref PrivateSubnetB], !Split [",", !Ref SubnetIds]]
          SecurityGroupIds: !If [OwnVpc, [!Ref OutboundOnly], !Split [",", !Ref SecurityGroupIds]]
        - !Ref AWS::NoValue
      EventInvokeConfig:
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 300
        DestinationConfig: { OnFailure: { Type: SQS, Destination: !GetAtt FailedJobs.Arn } }
      Events:
        OAuth:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/oauth/{proxy+}", Method: ANY, TimeoutInMillis: 29000 }
        Metadata:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/.well-known/{proxy+}", Method: ANY, TimeoutInMillis: 29000 }
        Providers:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/identity-providers", Method: ANY, TimeoutInMillis: 29000 }
        Provider:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/identity-providers/{proxy+}", Method: ANY, TimeoutInMillis: 29000 }
        Connections:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/connections", Method: ANY, TimeoutInMillis: 29000 }
        Connection:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/connections/{proxy+}", Method: ANY, TimeoutInMillis: 29000 }
        Sweep:
          Type: Schedule
          Properties: { Schedule: rate(1 minute), Input: '{"kind":"sweep"}' }

  IdentityLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-identity
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  IdentityRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !Ref PendingEvidencePolicy
        - !Ref OfferedSecretsPolicy
        - !Ref VpcPolicy
        - !If [HasAnyKey, !Ref KeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: identity
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-registry
              # It answers strangers, so it may write who people are and nothing else: no key, binding, server or policy.
              - Effect: Allow
                Action: ["dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-registry
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["directory#*", "audience#*", "person#*", "persongrant#*", "confirmation#*", "login#*",
                      "authcode#*", "wrapping#*", "cleanup#*"]
                  "Null": { "dynamodb:LeadingKeys": "false" }
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-state
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/*
              # It makes each organisation's wrapping key. The admin function's sweep deletes one that was never used.
              - Effect: Allow
                Action: ["secretsmanager:CreateSecret", "secretsmanager:PutSecretValue"]
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/org_*/_wrapping/*
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-discovery
              - { Effect: Allow, Action: ["sqs:SendMessage"], Resource: !GetAtt FailedJobs.Arn }
              - { Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt IdentityLogs.Arn }

  Discovery:
    Type: AWS::Serverless::Function
    DependsOn: [RegistryTable, StateTable, EvidenceTable] # Its first sweep needs them.
    Metadata: { BuildMethod: go1.x }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-discovery
      CodeUri: functions/discovery/bootstrap
      MemorySize: 1024
      Timeout: 900 # Longer than a run may take, and shorter than its lease.
      Role: !GetAtt DiscoveryRole.Arn
      LoggingConfig: { LogGroup: !Ref DiscoveryLogs }
      VpcConfig: !If
        - InVpc
        - SubnetIds: !If [OwnVpc, [!Ref PrivateSubnetA, !Ref PrivateSubnetB], !Split [",", !Ref SubnetIds]]
          SecurityGroupIds: !If [OwnVpc, [!Ref OutboundOnly], !Split [",", !Ref SecurityGroupIds]]
        - !Ref AWS::NoValue
      EventInvokeConfig:
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 300
        DestinationConfig: { OnFailure: { Type: SQS, Destination: !GetAtt FailedJobs.Arn } }
      Events:
        Sweep:
          Type: Schedule
          Properties: { Schedule: rate(1 minute), Input: '{"kind":"sweep"}' }

  DiscoveryLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-discovery
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  DiscoveryRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !Ref PendingEvidencePolicy
        - !Ref OfferedSecretsPolicy
        - !Ref VpcPolicy
        - !If [HasAnyKey, !Ref KeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: discovery
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-registry
              # It reads what strangers write, so it may write the inventory and nothing else: no key, session, binding or policy.
              - Effect: Allow
                Action: ["dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-registry
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["integration#*", "run#*", "agent#*", "model#*", "resource#*", "identity#*", "server#*", "tool#*",
                      "definition#*", "override#*", "permission#*", "finding#*", "graph#*", "chunk#*"]
                  "Null": { "dynamodb:LeadingKeys": "false" } # ForAllValues alone would pass a request without the key.
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-state
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/*
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-approvals
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-discovery
              - { Effect: Allow, Action: ["sqs:SendMessage"], Resource: !GetAtt FailedJobs.Arn }
              - { Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt DiscoveryLogs.Arn }

  Sealer:
    Type: AWS::Serverless::Function
    DependsOn: [RegistryTable, StateTable, EvidenceTable] # Its first sweep needs them.
    Metadata: { BuildMethod: go1.x }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-sealer
      CodeUri: functions/sealer/bootstrap
      MemorySize: 1024
      Timeout: 120 # A sweep starts nothing new after 50 s. Its routes end at 29 s.
      Role: !GetAtt SealerRole.Arn
      LoggingConfig: { LogGroup: !Ref SealerLogs }
      EventInvokeConfig:
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 300
        DestinationConfig: { OnFailure: { Type: SQS, Destination: !GetAtt FailedJobs.Arn } }
      Events:
        Audit:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/audit", Method: ANY, TimeoutInMillis: 29000 }
        Record:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/audit/{proxy+}", Method: ANY, TimeoutInMillis: 29000 }
        Evidence:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/evidence/{proxy+}", Method: ANY, TimeoutInMillis: 29000 }
        Usage:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/api/v1/usage", Method: ANY, TimeoutInMillis: 29000 }
        Sweep:
          Type: Schedule
          Properties: { Schedule: rate(1 minute), Input: '{"kind":"sweep"}' }

  SealerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-sealer
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  SealerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !If [HasAnyKey, !Ref KeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: sealer
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-registry
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-evidence
              # It clears what it has sealed, the chunks of a segment that it could not add, and its keys' cleanup rows.
              - Effect: Allow
                Action: ["dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-evidence
                Condition:
                  ForAllValues:StringLike: { "dynamodb:LeadingKeys": ["pending#*", "chunk#*", "cleanup#*"] }
                  "Null": { "dynamodb:LeadingKeys": "false" }
              - Effect: Allow
                Action: ["dynamodb:PutItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-state
                Condition:
                  ForAllValues:StringLike: { "dynamodb:LeadingKeys": ["outbox#*", "newcomer#*"] }
                  "Null": { "dynamodb:LeadingKeys": "false" }
              - Effect: Allow
                Action: ["secretsmanager:CreateSecret", "secretsmanager:PutSecretValue", "secretsmanager:GetSecretValue",
                  "secretsmanager:DeleteSecret", "secretsmanager:DescribeSecret"]
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}-signing/*
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-approvals
              - { Effect: Allow, Action: ["sqs:SendMessage"], Resource: !GetAtt FailedJobs.Arn }
              - { Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt SealerLogs.Arn }

  # Each connector keeps one instance waiting in a poll, so an idle tunnel's cost grows with MemorySize.
  Tunnel:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: go1.x }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-tunnel
      CodeUri: functions/tunnel/bootstrap
      MemorySize: 128
      Timeout: 29 # A poll waits for 25 s.
      Role: !GetAtt TunnelRole.Arn
      LoggingConfig: { LogGroup: !Ref TunnelLogs }
      Events:
        Routes:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: "/tunnel/{proxy+}", Method: ANY, TimeoutInMillis: 29000 }

  TunnelLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-tunnel
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  # It only passes sealed messages on, so it reaches no secret, key, conversation or evidence.
  TunnelRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !If [HasAnyKey, !Ref KeyPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: tunnel
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-registry
                Condition:
                  ForAllValues:StringLike: { "dynamodb:LeadingKeys": ["tunnel#*"] }
                  "Null": { "dynamodb:LeadingKeys": "false" }
              # A large request is in chunks. Their partitions have random names, which only the row that owns them gives.
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-state
                Condition:
                  ForAllValues:StringLike: { "dynamodb:LeadingKeys": ["presence#*", "relay#*", "chunk#*"] }
                  "Null": { "dynamodb:LeadingKeys": "false" }
              - Effect: Allow
                Action: ["dynamodb:PutItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-state
                Condition:
                  ForAllValues:StringLike: { "dynamodb:LeadingKeys": ["presence#*", "relay#*"] }
                  "Null": { "dynamodb:LeadingKeys": "false" }
              - Effect: Allow
                Action: ["dynamodb:Query", "dynamodb:DeleteItem"]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-state
                Condition:
                  ForAllValues:StringLike: { "dynamodb:LeadingKeys": ["relay#*"] }
                  "Null": { "dynamodb:LeadingKeys": "false" }
              - { Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt TunnelLogs.Arn }

  # A client of the API, with no access to the tables or the vault.
  Portal:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: go1.x }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-portal
      CodeUri: functions/portal/bootstrap
      MemorySize: 256
      Timeout: 300
      Role: !GetAtt PortalRole.Arn
      LoggingConfig: { LogGroup: !Ref PortalLogs }
      Events:
        Home:
          Type: Api
          Properties:
            RestApiId: !Ref Api
            Path: /
            Method: ANY
            ResponseTransferMode: RESPONSE_STREAM
            TimeoutInMillis: 300000
        Pages:
          Type: Api
          Properties:
            RestApiId: !Ref Api
            Path: /{proxy+}
            Method: ANY
            ResponseTransferMode: RESPONSE_STREAM
            TimeoutInMillis: 300000

  PortalLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-portal
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  PortalRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      Policies:
        - PolicyName: portal
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt PortalLogs.Arn }

  PendingEvidencePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Writes evidence that waits to be sealed, and nothing that is sealed.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["dynamodb:PutItem"]
            Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${AWS::StackName}-evidence
            Condition:
              ForAllValues:StringLike: { "dynamodb:LeadingKeys": ["pending#*"] }
              "Null": { "dynamodb:LeadingKeys": "false" }

  OfferedSecretsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Reads the secrets that their owners have tagged for this stack and one of its organisations.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["secretsmanager:DescribeSecret", "secretsmanager:GetSecretValue"]
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:*
            Condition:
              StringLike: { "aws:ResourceTag/toolgate:org": org_* }
              StringEquals: { "aws:ResourceTag/toolgate:stack": !Ref AWS::StackName }

  BedrockPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasBedrock
    Properties:
      Description: Calls Converse, ConverseStream and CountTokens. An inference profile or a prompt router also needs its models, in each region that it routes to.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["bedrock:InvokeModel", "bedrock:InvokeModelWithResponseStream", "bedrock:CountTokens"]
            Resource:
              - !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/${BedrockModels}
              - !Sub arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:inference-profile/*
              - !Sub arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:application-inference-profile/*
              - !Sub arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:default-prompt-router/*
              - !Sub arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:prompt-router/*
          # These need no foundation model beside them, so they would get round a narrower BedrockModels.
          - !If
            - HasAllOfBedrock
            - Effect: Allow
              Action: ["bedrock:InvokeModel", "bedrock:InvokeModelWithResponseStream"]
              Resource:
                - !Sub arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:provisioned-model/*
                - !Sub arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:imported-model/*
                - !Sub arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:custom-model/*
                - !Sub arn:${AWS::Partition}:bedrock:*:${AWS::AccountId}:custom-model-deployment/*
            - !Ref AWS::NoValue

  KeyPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasAnyKey
    Properties:
      Description: Uses the keys only through the services that hold the data, so it opens nothing that the role cannot already reach.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["kms:Decrypt"]
            Resource: [!If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue], !If [HasSecondKey, !Ref SecondKmsKeyArn, !Ref AWS::NoValue]]
            Condition: { StringEquals: { "kms:ViaService": !Sub "dynamodb.${AWS::Region}.amazonaws.com" } }
          - Effect: Allow
            Action: ["kms:Decrypt", "kms:GenerateDataKey"]
            Resource: [!If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue], !If [HasSecondKey, !Ref SecondKmsKeyArn, !Ref AWS::NoValue]]
            Condition: { StringEquals: { "kms:ViaService": !Sub "secretsmanager.${AWS::Region}.amazonaws.com" } }

  # It stays when a function leaves its VPC, since Lambda needs it then to delete the interfaces.
  VpcPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets Lambda, and not the function's code, manage the network interfaces.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets",
              "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses"]
            Resource: "*"
          - Effect: Deny
            Action: ["ec2:*"]
            Resource: "*"
            Condition: { ArnLike: { "lambda:SourceFunctionArn": !Sub "arn:${AWS::Partition}:lambda:*:*:function:*" } }

  # The tables wait for the roles, so that none moves to a key before the roles may use it.
  # That is why a role spells out the ARNs of tables and functions: a reference would be a cycle.
  RegistryTable:
    Type: AWS::DynamoDB::Table
    DependsOn: [ChatRole, McpRole, ActionsRole, ApprovalsRole, AdminRole, IdentityRole, DiscoveryRole, SealerRole, TunnelRole]
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-registry
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{ AttributeName: pk, AttributeType: S }, { AttributeName: sk, AttributeType: S }]
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      SSESpecification: !If [HasKey, { SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn }, !Ref AWS::NoValue]
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: exp, Enabled: true }

  ToolCacheTable:
    Type: AWS::DynamoDB::Table
    DependsOn: [ChatRole, McpRole, ActionsRole, ApprovalsRole, AdminRole, IdentityRole, DiscoveryRole, SealerRole, TunnelRole]
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-toolcache
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{ AttributeName: pk, AttributeType: S }, { AttributeName: sk, AttributeType: S }]
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      SSESpecification: !If [HasKey, { SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn }, !Ref AWS::NoValue]
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: exp, Enabled: true }

  StateTable:
    Type: AWS::DynamoDB::Table
    DependsOn: [ChatRole, McpRole, ActionsRole, ApprovalsRole, AdminRole, IdentityRole, DiscoveryRole, SealerRole, TunnelRole]
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-state
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{ AttributeName: pk, AttributeType: S }, { AttributeName: sk, AttributeType: S }]
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      SSESpecification: !If [HasKey, { SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn }, !Ref AWS::NoValue]
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: exp, Enabled: true }

  # Evidence is permanent, so this table has no TTL.
  EvidenceTable:
    Type: AWS::DynamoDB::Table
    DependsOn: [ChatRole, McpRole, ActionsRole, ApprovalsRole, AdminRole, IdentityRole, DiscoveryRole, SealerRole, TunnelRole]
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-evidence
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{ AttributeName: pk, AttributeType: S }, { AttributeName: sk, AttributeType: S }]
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      SSESpecification: !If [HasKey, { SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn }, !Ref AWS::NoValue]
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }

  # Jobs that failed or were dropped, for a person to read. They hold ids and an error's text.
  FailedJobs:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties: { MessageRetentionPeriod: 1209600, SqsManagedSseEnabled: true }

  Alarms:
    Type: AWS::SNS::Topic
    Properties:
      Subscription: !If [HasEmail, [{ Protocol: email, Endpoint: !Ref AlarmEmail }], !Ref AWS::NoValue]

  UnsealedEvidenceAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Evidence has been durable for five minutes or more before it was sealed.
      Namespace: Toolgate
      MetricName: UnsealedAge
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ApprovalsStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No sweep of the approvals function has succeeded for ten minutes.
      Namespace: Toolgate
      MetricName: Sweeps
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }, { Name: function, Value: !Ref Approvals }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: 2
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  DiscoveryStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No sweep of the discovery function has succeeded for ten minutes.
      Namespace: Toolgate
      MetricName: Sweeps
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }, { Name: function, Value: !Ref Discovery }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: 2
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  SealerStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No sweep of the sealer function has succeeded for ten minutes.
      Namespace: Toolgate
      MetricName: Sweeps
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }, { Name: function, Value: !Ref Sealer }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: 2
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  AdminStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No sweep of the admin function has succeeded for ten minutes.
      Namespace: Toolgate
      MetricName: Sweeps
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }, { Name: function, Value: !Ref Admin }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: 2
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  IdentityStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No sweep of the identity function has succeeded for five minutes. People's credentials lapse without it.
      Namespace: Toolgate
      MetricName: Sweeps
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }, { Name: function, Value: !Ref Identity }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  ErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A function has logged an error.
      Namespace: Toolgate
      MetricName: Errors
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  FailingRequestsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A twentieth of requests, and at least five, have failed in the gateway or at a provider.
      Metrics:
        - { Id: total, Expression: "IF(failed >= 5, failed / requests, 0)" }
        - Id: failed
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: Toolgate, MetricName: Failed, Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }] } }
        - Id: requests
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: Toolgate, MetricName: Requests, Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }] } }
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 0.05
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  NotificationsLostAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A notification was given up after its last retry.
      Namespace: Toolgate
      MetricName: NotificationsLost
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  TunnelOfflineAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A request for a server behind a tunnel was not sent, because no connector answered.
      Namespace: Toolgate
      MetricName: TunnelsOffline
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  FailedJobsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A background job has failed or was dropped. Read it in the queue FailedJobs, and then purge the queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible # An idle queue's metrics start up to 15 minutes late, so a count of sends can be missed.
      Dimensions: [{ Name: QueueName, Value: !GetAtt FailedJobs.QueueName }]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  CrashesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An invocation has crashed, timed out or returned an error.
      Metrics:
        - { Id: total, Expression: "SUM(METRICS())" }
        - Id: chat
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Chat }] } }
        - Id: mcp
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Mcp }] } }
        - Id: actions
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Actions }] } }
        - Id: approvals
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Approvals }] } }
        - Id: admin
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Admin }] } }
        - Id: identity
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Identity }] } }
        - Id: discovery
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Discovery }] } }
        - Id: sealer
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Sealer }] } }
        - Id: tunnel
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Tunnel }] } }
        - Id: portal
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Portal }] } }
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  LambdaThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda has refused an invocation for want of concurrency.
      Metrics:
        - { Id: total, Expression: "SUM(METRICS())" }
        - Id: chat
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{ Name: FunctionName, Value: !Ref Chat }] } }
        - Id: mcp
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{ Name: FunctionName, Value: !Ref Mcp }] } }
        - Id: actions
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{ Name: FunctionName, Value: !Ref Actions }] } }
        - Id: approvals
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{ Name: FunctionName, Value: !Ref Approvals }] } }
        - Id: admin
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{ Name: FunctionName, Value: !Ref Admin }] } }
        - Id: identity
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{ Name: FunctionName, Value: !Ref Identity }] } }
        - Id: discovery
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{ Name: FunctionName, Value: !Ref Discovery }] } }
        - Id: sealer
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{ Name: FunctionName, Value: !Ref Sealer }] } }
        - Id: tunnel
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{ Name: FunctionName, Value: !Ref Tunnel }] } }
        - Id: portal
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{ Name: FunctionName, Value: !Ref Portal }] } }
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  TableThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: DynamoDB has throttled a table in two periods running.
      Metrics:
        - { Id: total, Expression: "SUM(METRICS())" }
        - Id: registryRead
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/DynamoDB, MetricName: ReadThrottleEvents, Dimensions: [{ Name: TableName, Value: !Ref RegistryTable }] } }
        - Id: registryWrite
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/DynamoDB, MetricName: WriteThrottleEvents, Dimensions: [{ Name: TableName, Value: !Ref RegistryTable }] } }
        - Id: toolcacheRead
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/DynamoDB, MetricName: ReadThrottleEvents, Dimensions: [{ Name: TableName, Value: !Ref ToolCacheTable }] } }
        - Id: toolcacheWrite
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/DynamoDB, MetricName: WriteThrottleEvents, Dimensions: [{ Name: TableName, Value: !Ref ToolCacheTable }] } }
        - Id: stateRead
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/DynamoDB, MetricName: ReadThrottleEvents, Dimensions: [{ Name: TableName, Value: !Ref StateTable }] } }
        - Id: stateWrite
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/DynamoDB, MetricName: WriteThrottleEvents, Dimensions: [{ Name: TableName, Value: !Ref StateTable }] } }
        - Id: evidenceRead
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/DynamoDB, MetricName: ReadThrottleEvents, Dimensions: [{ Name: TableName, Value: !Ref EvidenceTable }] } }
        - Id: evidenceWrite
          ReturnData: false
          MetricStat: { Period: 300, Stat: Sum, Metric: { Namespace: AWS/DynamoDB, MetricName: WriteThrottleEvents, Dimensions: [{ Name: TableName, Value: !Ref EvidenceTable }] } }
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
            "${UnsealedEvidenceAlarm.Arn}", "${ApprovalsStalledAlarm.Arn}", "${DiscoveryStalledAlarm.Arn}", "${SealerStalledAlarm.Arn}",
            "${AdminStalledAlarm.Arn}", "${IdentityStalledAlarm.Arn}",
            "${ErrorsAlarm.Arn}", "${FailingRequestsAlarm.Arn}", "${NotificationsLostAlarm.Arn}", "${FailedJobsAlarm.Arn}",
            "${TunnelOfflineAlarm.Arn}", "${CrashesAlarm.Arn}", "${LambdaThrottlesAlarm.Arn}", "${TableThrottlesAlarm.Arn}"]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Requests", "region": "${AWS::Region}", "period": 60, "stat": "Sum", "metrics": [
            ["Toolgate", "Requests", "stack", "${AWS::StackName}"],
            ["Toolgate", "Refused", "stack", "${AWS::StackName}"],
            ["Toolgate", "Limited", "stack", "${AWS::StackName}"],
            ["Toolgate", "Failed", "stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Latency, p95", "region": "${AWS::Region}", "period": 60, "stat": "p95", "metrics": [
            ["Toolgate", "Latency", "stack", "${AWS::StackName}", "function", "${Chat}"],
            ["Toolgate", "Latency", "stack", "${AWS::StackName}", "function", "${Mcp}"],
            ["Toolgate", "Latency", "stack", "${AWS::StackName}", "function", "${Actions}"],
            ["Toolgate", "Latency", "stack", "${AWS::StackName}", "function", "${Approvals}"],
            ["Toolgate", "Latency", "stack", "${AWS::StackName}", "function", "${Admin}"],
            ["Toolgate", "Latency", "stack", "${AWS::StackName}", "function", "${Identity}"],
            ["Toolgate", "Latency", "stack", "${AWS::StackName}", "function", "${Sealer}"],
            ["Toolgate", "Latency", "stack", "${AWS::StackName}", "function", "${Portal}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "API Gateway, with its own refusals", "region": "${AWS::Region}", "period": 60, "stat": "Sum", "metrics": [
            ["AWS/ApiGateway", "Count", "ApiName", "${AWS::StackName}"],
            ["AWS/ApiGateway", "4XXError", "ApiName", "${AWS::StackName}"],
            ["AWS/ApiGateway", "5XXError", "ApiName", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Seconds from durable to sealed", "region": "${AWS::Region}", "period": 60, "stat": "Maximum", "metrics": [
            ["Toolgate", "UnsealedAge", "stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Sweeps", "region": "${AWS::Region}", "period": 60, "stat": "Sum", "metrics": [
            ["Toolgate", "Sweeps", "stack", "${AWS::StackName}", "function", "${Admin}"],
            ["Toolgate", "Sweeps", "stack", "${AWS::StackName}", "function", "${Identity}"],
            ["Toolgate", "Sweeps", "stack", "${AWS::StackName}", "function", "${Approvals}"],
            ["Toolgate", "Sweeps", "stack", "${AWS::StackName}", "function", "${Discovery}"],
            ["Toolgate", "Sweeps", "stack", "${AWS::StackName}", "function", "${Sealer}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Logged problems", "region": "${AWS::Region}", "period": 60, "stat": "Sum", "metrics": [
            ["Toolgate", "Errors", "stack", "${AWS::StackName}"],
            ["Toolgate", "Warnings", "stack", "${AWS::StackName}"],
            ["Toolgate", "TunnelsOffline", "stack", "${AWS::StackName}"],
            ["Toolgate", "NotificationsLost", "stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Instances", "region": "${AWS::Region}", "period": 60, "stat": "Maximum", "metrics": [
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Chat}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Mcp}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Actions}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Approvals}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Admin}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Identity}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Discovery}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Sealer}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Tunnel}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Portal}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Read units", "region": "${AWS::Region}", "period": 60, "stat": "Sum", "metrics": [
            ["AWS/DynamoDB", "ConsumedReadCapacityUnits", "TableName", "${RegistryTable}"],
            ["AWS/DynamoDB", "ConsumedReadCapacityUnits", "TableName", "${ToolCacheTable}"],
            ["AWS/DynamoDB", "ConsumedReadCapacityUnits", "TableName", "${StateTable}"],
            ["AWS/DynamoDB", "ConsumedReadCapacityUnits", "TableName", "${EvidenceTable}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Write units", "region": "${AWS::Region}", "period": 60, "stat": "Sum", "metrics": [
            ["AWS/DynamoDB", "ConsumedWriteCapacityUnits", "TableName", "${RegistryTable}"],
            ["AWS/DynamoDB", "ConsumedWriteCapacityUnits", "TableName", "${ToolCacheTable}"],
            ["AWS/DynamoDB", "ConsumedWriteCapacityUnits", "TableName", "${StateTable}"],
            ["AWS/DynamoDB", "ConsumedWriteCapacityUnits", "TableName", "${EvidenceTable}"]]}}
        ]}

  # With FixedEgress: in each of two zones, a private subnet that leaves through a NAT gateway.
  Vpc:
    Type: AWS::EC2::VPC
    Condition: OwnVpc
    Properties: { CidrBlock: 10.192.0.0/22, Tags: [{ Key: Name, Value: !Ref AWS::StackName }] }

  Internet:
    Type: AWS::EC2::InternetGateway
    Condition: OwnVpc

  InternetAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Condition: OwnVpc
    Properties: { VpcId: !Ref Vpc, InternetGatewayId: !Ref Internet }

  PublicRoutes:
    Type: AWS::EC2::RouteTable
    Condition: OwnVpc
    Properties: { VpcId: !Ref Vpc }

  PublicRoute:
    Type: AWS::EC2::Route
    Condition: OwnVpc
    DependsOn: InternetAttachment
    Properties: { RouteTableId: !Ref PublicRoutes, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref Internet }

  OutboundOnly:
    Type: AWS::EC2::SecurityGroup
    Condition: OwnVpc
    Properties:
      GroupDescription: Toolgate functions. Nothing connects to them, and MCP servers use any port.
      VpcId: !Ref Vpc
      SecurityGroupEgress: [{ IpProtocol: tcp, FromPort: 1, ToPort: 65535, CidrIp: 0.0.0.0/0 }]

  # It is free, and keeps the traffic of the tables off the NAT gateways.
  TablesEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: OwnVpc
    Properties:
      VpcId: !Ref Vpc
      ServiceName: !Sub com.amazonaws.${AWS::Region}.dynamodb
      RouteTableIds: [!Ref PrivateRoutesA, !Ref PrivateRoutesB]

  AddressA:
    Type: AWS::EC2::EIP
    Condition: OwnVpc
    DependsOn: InternetAttachment
    Properties: { Domain: vpc }

  PublicSubnetA:
    Type: AWS::EC2::Subnet
    Condition: OwnVpc
    Properties: { VpcId: !Ref Vpc, CidrBlock: 10.192.0.0/24, AvailabilityZone: !Select [0, !GetAZs ""] }

  PublicRoutingA:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: OwnVpc
    Properties: { SubnetId: !Ref PublicSubnetA, RouteTableId: !Ref PublicRoutes }

  NatA:
    Type: AWS::EC2::NatGateway
    Condition: OwnVpc
    Properties: { SubnetId: !Ref PublicSubnetA, AllocationId: !GetAtt AddressA.AllocationId }

  PrivateRoutesA:
    Type: AWS::EC2::RouteTable
    Condition: OwnVpc
    Properties: { VpcId: !Ref Vpc }

  PrivateRouteA:
    Type: AWS::EC2::Route
    Condition: OwnVpc
    Properties: { RouteTableId: !Ref PrivateRoutesA, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: !Ref NatA }

  PrivateSubnetA:
    Type: AWS::EC2::Subnet
    Condition: OwnVpc
    DependsOn: [PublicRoute, PublicRoutingA, PrivateRouteA] # No function moves in before there is a way out.
    Properties: { VpcId: !Ref Vpc, CidrBlock: 10.192.2.0/24, AvailabilityZone: !Select [0, !GetAZs ""] }

  PrivateRoutingA:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: OwnVpc
    Properties: { SubnetId: !Ref PrivateSubnetA, RouteTableId: !Ref PrivateRoutesA }

  AddressB:
    Type: AWS::EC2::EIP
    Condition: OwnVpc
    DependsOn: InternetAttachment
    Properties: { Domain: vpc }

  PublicSubnetB:
    Type: AWS::EC2::Subnet
    Condition: OwnVpc
    Properties: { VpcId: !Ref Vpc, CidrBlock: 10.192.1.0/24, AvailabilityZone: !Select [1, !GetAZs ""] }

  PublicRoutingB:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: OwnVpc
    Properties: { SubnetId: !Ref PublicSubnetB, RouteTableId: !Ref PublicRoutes }

  NatB:
    Type: AWS::EC2::NatGateway
    Condition: OwnVpc
    Properties: { SubnetId: !Ref PublicSubnetB, AllocationId: !GetAtt AddressB.AllocationId }

  PrivateRoutesB:
    Type: AWS::EC2::RouteTable
    Condition: OwnVpc
    Properties: { VpcId: !Ref Vpc }

  PrivateRouteB:
    Type: AWS::EC2::Route
    Condition: OwnVpc
    Properties: { RouteTableId: !Ref PrivateRoutesB, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: !Ref NatB }

  PrivateSubnetB:
    Type: AWS::EC2::Subnet
    Condition: OwnVpc
    DependsOn: [PublicRoute, PublicRoutingB, PrivateRouteB]
    Properties: { VpcId: !Ref Vpc, CidrBlock: 10.192.3.0/24, AvailabilityZone: !Select [1, !GetAZs ""] }

  PrivateRoutingB:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: OwnVpc
    Properties: { SubnetId: !Ref PrivateSubnetB, RouteTableId: !Ref PrivateRoutesB }

Outputs:
  Url:
    Description: The gateway's address, for TOOLGATE_URL.
    Value: !If [HasDomain, !Sub "https://${DomainName}", !Sub "https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}/${Api.Stage}"]
  StageUrl:
    Condition: HasDomain
    Description: API Gateway's own address. Keys work there too, whatever happens to the domain.
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}/${Api.Stage}
  DomainTarget:
    Condition: HasDomain
    Description: What the DNS record of DomainName must point to.
    Value: !GetAtt Domain.RegionalDomainName
  EgressAddresses:
    Condition: HasAddresses
    Description: Where connections to MCP servers, providers and webhooks come from.
    Value: !If [OwnVpc, !Sub "${AddressA},${AddressB}", !Ref SubnetEgressAddresses]
  AlarmTopic:
    Description: The SNS topic that every alarm notifies.
    Value: !Ref Alarms
  FailedJobsQueue:
    Description: The SQS queue of background jobs that failed or were dropped.
    Value: !Ref FailedJobs
  Dashboard:
    Description: The name of the CloudWatch dashboard.
    Value: !Ref Dashboard

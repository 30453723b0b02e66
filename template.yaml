AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Hanbeon - refunds and subscription billing on PortOne V2 that move money once

Metadata:
  cfn-lint:
    config:
      ignore_checks:
        # X-Ray tracing. No function emits segments; every log line carries the request id.
        - WS1000
        # It looks for a group named /aws/lambda/<function>. Each function names its own group,
        # which has a retention, in LoggingConfig.
        - WS1004
        # It tries ExistingTableStreamArn's empty default as an ARN, where AdoptsTable rules that out.
        - W1030

# docs/settings.md describes each setting.
Parameters:
  PortOneStoreId:
    Type: String
    Description: The store id from PortOne's console (store-...)
    AllowedPattern: '[!-~]+'
    ConstraintDescription: must be one word of printable ASCII
  PortOneChannel:
    Type: String
    Description: The kind of PortOne channel whose payments count
    Default: LIVE
    AllowedValues: [LIVE, TEST]
  PortOneApiUrl:
    Type: String
    Description: Where PortOne's API is
    Default: https://api.portone.io
    AllowedPattern: 'https://[^\s?#@]+'
    ConstraintDescription: must be an https URL without a query
  NoticeUrl:
    Type: String
    Description: Where PortOne sends the webhooks of Hanbeon's own charges; empty for the store's webhook URL
    Default: ""
    AllowedPattern: '(https?://[^\s#]+)?'
    ConstraintDescription: must be an http or https URL, or empty
  EventWebhookUrl:
    Type: String
    Description: Where every event is also posted, signed with the secret's eventWebhookSecrets; empty for EventBridge alone
    Default: ""
    AllowedPattern: '(https://[A-Za-z0-9.-]+(:[0-9]{1,5})?(/[A-Za-z0-9._~%!$&*+,;=:@/?-]*)?)?'
    ConstraintDescription: must be an https URL in ASCII, or empty
  AlertFrom:
    Type: String
    Description: The sender of all mail, verified in SES in this region
    AllowedPattern: '(?=[^@]{1,64}@)[A-Za-z0-9!#$%&''*+/=?^_`{|}~-]+(\.[A-Za-z0-9!#$%&''*+/=?^_`{|}~-]+)*@([A-Za-z0-9-]{1,63}\.)+[A-Za-z0-9-]{1,63}'
    ConstraintDescription: must be one mail address in ASCII, without a display name; write a domain that is not ASCII in Punycode
  AlertTo:
    Type: String
    Description: The admins who get alerts, separated by commas
    AllowedPattern: '( *(?=[^@]{1,64}@)[A-Za-z0-9!#$%&''*+/=?^_`{|}~-]+(\.[A-Za-z0-9!#$%&''*+/=?^_`{|}~-]+)*@([A-Za-z0-9-]{1,63}\.)+[A-Za-z0-9-]{1,63} *(,|$)){1,50}'
    ConstraintDescription: must be 1 to 50 mail addresses in ASCII, separated by commas; write a domain that is not ASCII in Punycode
  AlarmEmail:
    Type: String
    Description: An address to subscribe to the CloudWatch alarms; empty to subscribe to the topic yourself
    Default: ""
    AllowedPattern: '([^\s@,;<>"]+@[^\s@,;<>"]+)?'
    ConstraintDescription: must be one mail address, or empty
  CustomerNotices:
    Type: String
    Description: Whether Hanbeon mails customers about a coming or failed renewal and a deleted card, or only sends the event
    Default: EMAIL
    AllowedValues: [EMAIL, EVENT_ONLY]
  RenewalNoticeDays:
    Type: String
    Description: How many days ahead a customer hears of a trial's end, a yearly renewal or a higher price; 0 for never
    Default: "7"
    AllowedPattern: '[0-9]{1,2}|[12][0-9]{2}|3[0-5][0-9]|36[0-5]'
    ConstraintDescription: must be a number of days from 0 to 365
  ConsentRequired:
    Type: String
    Description: Whether the first payment after a trial, or a price that rises by itself, waits for the customer's consent
    Default: "false"
    AllowedValues: ["true", "false"]
  Receipts:
    Type: String
    Description: Whether Hanbeon mails customers each paid invoice
    Default: NONE
    AllowedValues: [NONE, EMAIL]
  ManageUrl:
    Type: String
    Description: Your page where a customer changes or cancels, with {subscriptionId} for the id; linked in every mail to them
    Default: ""
    AllowedPattern: '(https?://([^\s{}]|\{subscriptionId\})+)?'
    ConstraintDescription: must be an http or https URL with no braces but {subscriptionId}, or empty
  NoticeLanguage:
    Type: String
    Description: The language of mail to customers
    Default: ko
    AllowedValues: [ko, en]
  DailyCancelLimit:
    Type: String
    Description: The most KRW that a merchant without a limit of its own may refund in a day; empty for no limit
    Default: ""
    AllowedPattern: '[0-9]{0,15}|[0-9]{1,3}([,_][0-9]{3}){1,4}'
    ConstraintDescription: must be a whole amount of KRW, or empty
  MinimumCharge:
    Type: String
    Description: The smallest charge in KRW that your card processor takes; KCP needs 1000
    Default: "100"
    AllowedPattern: '[1-9][0-9]{0,14}|[1-9][0-9]{0,2}([,_][0-9]{3}){1,4}'
    ConstraintDescription: must be a whole amount of KRW, at least 1
  ExtraBanks:
    Type: String
    Description: Bank codes that PortOne takes and this release does not know, separated by commas
    Default: ""
    AllowedPattern: '( *[A-Za-z0-9_]+ *(,|$))*'
    ConstraintDescription: must be bank codes separated by commas, or empty
  DefiniteRefusals:
    Type: String
    Description: More error codes that prove that a card processor refunded nothing, as PROCESSOR:CODE, separated by commas
    Default: ""
    AllowedPattern: '( *[A-Za-z0-9_]+ *: *[A-Za-z0-9_.-]+ *(,|$))*'
    ConstraintDescription: must be pairs such as KCP_V2:8178, separated by commas, or empty
  BillingTimeZone:
    Type: String
    Description: The IANA time zone of billing dates and of the daily limit
    Default: Asia/Seoul
    MinLength: 1
  DunningDays:
    Type: String
    Description: The days after a failed renewal on which it is tried again, ascending
    Default: "1,3,7"
    AllowedPattern: '( *[1-9][0-9]{0,2} *(,|$)){1,30}'
    ConstraintDescription: must be days separated by commas, such as 1,3,7
  InstantPaymentPrefix:
    Type: String
    Description: Starts the payment id of an instant charge
    Default: swpay
    AllowedPattern: '[a-z0-9_-]{1,12}'
    ConstraintDescription: must be 1 to 12 of a-z 0-9 - _
  ScheduledPaymentPrefix:
    Type: String
    Description: Starts the payment id of a scheduled renewal
    Default: swsch
    AllowedPattern: '[a-z0-9_-]{1,12}'
    ConstraintDescription: must be 1 to 12 of a-z 0-9 - _
  LogLevel:
    Type: String
    Description: How much the functions log
    Default: INFO
    AllowedValues: [ERROR, WARN, INFO, DEBUG]
  LogRetentionDays:
    Type: Number
    Description: How long logs are kept
    Default: 90
    AllowedValues: [7, 14, 30, 60, 90, 180, 365, 731, 1827, 3653]
  Architecture:
    Type: String
    Description: The functions' processor; give sam build and sam deploy the same value
    Default: x86_64
    AllowedValues: [x86_64, arm64]
  WebhookConcurrency:
    Type: String
    Description: The most webhooks handled at once; empty for no cap, as an account with a Lambda quota of 10 can reserve none
    Default: ""
    AllowedPattern: '([1-9][0-9]{0,3})?'
    ConstraintDescription: must be a number from 1 to 9999, or empty
  SweepWorkers:
    Type: String
    Description: How many sweeps share the due work each minute; more than 1 needs SweepCallsPerSecond
    Default: "1"
    AllowedValues: ["1", "2", "4", "8"]
  SweepCallsPerSecond:
    Type: String
    Description: The most calls to PortOne a second, for all sweep workers together; empty for no ceiling
    Default: ""
    AllowedPattern: '([1-9][0-9]{1,3})?'
    ConstraintDescription: must be a number from 10 to 9999, or empty
  ExistingTableName:
    Type: String
    Description: A table to use in place of the stack's own, such as one restored from a backup
    Default: ""
    AllowedPattern: '([A-Za-z0-9_.-]{3,255})?'
    ConstraintDescription: must be a table's name, or empty
  ExistingTableStreamArn:
    Type: String
    Description: The stream of that table
    Default: ""
    AllowedPattern: '(arn:[a-z-]+:dynamodb:[a-z0-9-]+:[0-9]{12}:table/[A-Za-z0-9_.-]+/stream/\S+)?'
    ConstraintDescription: must be the ARN of a table's stream, or empty
  Maintenance:
    Type: String
    Description: For a restore. STOPPED stops every function, and REPAIR only the sweeper and the webhook
    Default: NONE
    AllowedValues: [NONE, STOPPED, REPAIR]

Rules:
  ExistingTableComesWithItsStream:
    Assertions:
      - AssertDescription: Give both ExistingTableName and ExistingTableStreamArn, or neither
        Assert: !Or
          - !And [!Equals [!Ref ExistingTableName, ""], !Equals [!Ref ExistingTableStreamArn, ""]]
          - !And [!Not [!Equals [!Ref ExistingTableName, ""]], !Not [!Equals [!Ref ExistingTableStreamArn, ""]]]
  WorkersComeWithACeiling:
    Assertions:
      - AssertDescription: With more than one of SweepWorkers, set SweepCallsPerSecond
        Assert: !Or [!Equals [!Ref SweepWorkers, "1"], !Not [!Equals [!Ref SweepCallsPerSecond, ""]]]

Conditions:
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasEventWebhook: !Not [!Equals [!Ref EventWebhookUrl, ""]]
  CapsWebhook: !Not [!Equals [!Ref WebhookConcurrency, ""]]
  AdoptsTable: !Not [!Equals [!Ref ExistingTableName, ""]]
  InMaintenance: !Not [!Equals [!Ref Maintenance, NONE]]
  IsStopped: !Equals [!Ref Maintenance, STOPPED]
  HasTwoWorkers: !Not [!Equals [!Ref SweepWorkers, "1"]]
  HasFourWorkers: !Or [!Equals [!Ref SweepWorkers, "4"], !Equals [!Ref SweepWorkers, "8"]]
  HasEightWorkers: !Equals [!Ref SweepWorkers, "8"]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    # Lambda gives CPU in proportion to memory, and 128 MB would slow a cold start's TLS handshakes.
    MemorySize: 256
    # A second short of API Gateway's 30.
    Timeout: 29
    Environment:
      Variables:
        TABLE_NAME: !If [AdoptsTable, !Ref ExistingTableName, !Ref Table]
        PORTONE_SECRET_ARN: !Ref PortOneSecret
        PORTONE_STORE_ID: !Ref PortOneStoreId
        PORTONE_CHANNEL: !Ref PortOneChannel
        PORTONE_API_URL: !Ref PortOneApiUrl
        NOTICE_URL: !Ref NoticeUrl
        ALERT_FROM: !Ref AlertFrom
        ALERT_TO: !Ref AlertTo
        CUSTOMER_NOTICES: !Ref CustomerNotices
        RENEWAL_NOTICE_DAYS: !Ref RenewalNoticeDays
        CONSENT_REQUIRED: !Ref ConsentRequired
        RECEIPTS: !Ref Receipts
        MANAGE_URL: !Ref ManageUrl
        NOTICE_LANGUAGE: !Ref NoticeLanguage
        DAILY_CANCEL_LIMIT: !Ref DailyCancelLimit
        MINIMUM_CHARGE: !Ref MinimumCharge
        EXTRA_BANKS: !Ref ExtraBanks
        DEFINITE_REFUSALS: !Ref DefiniteRefusals
        BILLING_TIME_ZONE: !Ref BillingTimeZone
        DUNNING_DAYS: !Ref DunningDays
        INSTANT_PAYMENT_PREFIX: !Ref InstantPaymentPrefix
        SCHEDULED_PAYMENT_PREFIX: !Ref ScheduledPaymentPrefix
        LOG_LEVEL: !Ref LogLevel
        # Otherwise glibc hands gzip's buffers back to the kernel after each row, and faulting them
        # in again takes a third of a refund's CPU.
        MALLOC_TOP_PAD_: "1048576"

Resources:
  # State

  # It has no TTL: a gate that expired would let the same refund through again.
  # It has no condition either, so it stays in the stack, untouched, while another table is adopted.
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: true
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true
      StreamSpecification:
        StreamViewType: KEYS_ONLY
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: dueGroup, AttributeType: S}
        - {AttributeName: dueAt, AttributeType: S}
        - {AttributeName: listGroup, AttributeType: S}
        - {AttributeName: listAt, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - {AttributeName: dueGroup, KeyType: HASH}
            - {AttributeName: dueAt, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: list
          KeySchema:
            - {AttributeName: listGroup, KeyType: HASH}
            - {AttributeName: listAt, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}

  # Made without a value, so that no stack update can reset it and no parameter holds it. The
  # functions refuse to start until it has been put in, as docs/settings.md shows.
  PortOneSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: 'PortOne secrets for Hanbeon, as {"apiSecret": "...", "webhookSecrets": "whsec_..."}'

  EventBus:
    Type: AWS::Events::EventBus
    Properties:
      Name: !Sub ${AWS::StackName}-events

  # APIs. There are two because a * in an IAM resource spans slashes: on one API, a policy for
  # /v1/payments/* would also grant the operator's routes below it.

  ShopApi:
    Type: AWS::Serverless::HttpApi
    Properties:
      Name: !Sub ${AWS::StackName}-shop
      Description: Refunds and subscriptions, for the shop's backend
      Auth:
        EnableIamAuthorizer: true
        DefaultAuthorizer: AWS_IAM
      DefaultRouteSettings:
        ThrottlingRateLimit: 1000
        ThrottlingBurstLimit: 1000
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        Format: >-
          {"api": "shop", "requestId": "$context.requestId", "at": "$context.requestTime",
          "caller": "$context.identity.userArn", "route": "$context.routeKey",
          "status": "$context.status", "milliseconds": "$context.responseLatency"}

  OperatorApi:
    Type: AWS::Serverless::HttpApi
    Properties:
      Name: !Sub ${AWS::StackName}-operator
      Description: Limits, incidents and reports, for operators
      Auth:
        EnableIamAuthorizer: true
        DefaultAuthorizer: AWS_IAM
      DefaultRouteSettings:
        ThrottlingRateLimit: 100
        ThrottlingBurstLimit: 200
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        Format: >-
          {"api": "operator", "requestId": "$context.requestId", "at": "$context.requestTime",
          "caller": "$context.identity.userArn", "route": "$context.routeKey",
          "status": "$context.status", "milliseconds": "$context.responseLatency"}

  AccessLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  ShopPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets a backend call Hanbeon's shop API
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: execute-api:Invoke
            Resource: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/*

  # No policy grants lambda:InvokeFunction, with which a caller could claim any identity.
  OperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets an operator call both of Hanbeon's APIs, and find their URLs
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: execute-api:Invoke
            Resource:
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/*
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${OperatorApi}/*
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Ref AWS::StackId

  # The stage is named, since a * in its place would also span the method and the path.
  SupportPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets support staff read, search, refund and change subscriptions, and find the APIs' URLs
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: execute-api:Invoke
            Resource:
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/GET/*
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${OperatorApi}/$default/GET/*
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${OperatorApi}/$default/POST/v1/search
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/POST/v1/payments/*/cancels
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/POST/v1/payments/*/withdraw
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/POST/v1/subscriptions/*/cancel
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/POST/v1/subscriptions/*/pause
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/POST/v1/subscriptions/*/resume
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/POST/v1/subscriptions/*/change-plan
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/POST/v1/subscriptions/*/credits
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/POST/v1/subscriptions/*/trial
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/POST/v1/subscriptions/*/recover
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/PUT/v1/subscriptions/*/customer
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/PUT/v1/subscriptions/*/coupon
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ShopApi}/$default/DELETE/v1/subscriptions/*/coupon
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Ref AWS::StackId

  # Functions. Each may send mail, since any of them can find that money has moved while the table
  # refuses writes. SES checks the sender's identity, which may be its domain, and in the sandbox
  # the recipients' too: so the condition, and not the resource, names the one sender.

  CancelFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: hanbeon-cancel}
    Properties:
      Description: Registers payments and refunds them
      CodeUri: functions/cancel
      Role: !GetAtt CancelRole.Arn
      LoggingConfig: {LogGroup: !Ref CancelLogs}
      ReservedConcurrentExecutions: !If [IsStopped, 0, !Ref AWS::NoValue]
      Events:
        RegisterPayment:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: PUT, Path: "/v1/payments/{paymentKey}"}
        GetPayment:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: GET, Path: "/v1/payments/{paymentKey}"}
        RequestCancel:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/payments/{paymentKey}/cancels"}
        GetCancel:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: GET, Path: "/v1/payments/{paymentKey}/cancels/{cancelRequestId}"}
        WithdrawCancel:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/payments/{paymentKey}/cancels/{cancelRequestId}/withdraw"}

  CancelRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: cancel
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                  - dynamodb:ConditionCheckItem
                Resource: !If
                  - AdoptsTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}
                  - !GetAtt Table.Arn
              - Effect: Allow
                Action: ses:SendEmail
                Resource:
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/*
                Condition:
                  StringEquals: {"ses:FromAddress": !Ref AlertFrom}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref PortOneSecret
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt CancelLogs.Arn

  CancelLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  CancelCriticalFilter:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref CancelLogs
      FilterPattern: '{ $.message = "[CRITICAL]*" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Hanbeon/${AWS::StackName}", MetricName: Critical, MetricValue: "1"}

  SubscriptionFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: hanbeon-subscription}
    Properties:
      Description: Plans, coupons, subscriptions and invoices
      CodeUri: functions/subscription
      Role: !GetAtt SubscriptionRole.Arn
      LoggingConfig: {LogGroup: !Ref SubscriptionLogs}
      ReservedConcurrentExecutions: !If [IsStopped, 0, !Ref AWS::NoValue]
      Events:
        PutPlan:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: PUT, Path: "/v1/plans/{planId}"}
        GetPlan:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: GET, Path: "/v1/plans/{planId}"}
        Subscribe:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: PUT, Path: "/v1/subscriptions/{id}"}
        GetSubscription:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: GET, Path: "/v1/subscriptions/{id}"}
        ListPeriods:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: GET, Path: "/v1/subscriptions/{id}/periods"}
        Import:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/subscriptions/{id}/import"}
        ChangePlan:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/subscriptions/{id}/change-plan"}
        Recover:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/subscriptions/{id}/recover"}
        ChangeCard:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: PUT, Path: "/v1/subscriptions/{id}/billing-key"}
        Cancel:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/subscriptions/{id}/cancel"}
        Resume:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/subscriptions/{id}/resume"}
        Pause:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/subscriptions/{id}/pause"}
        Restart:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/subscriptions/{id}/restart"}
        MoveTrialEnd:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/subscriptions/{id}/trial"}
        Consent:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/subscriptions/{id}/consent"}
        ChangeCustomer:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: PUT, Path: "/v1/subscriptions/{id}/customer"}
        ListPlans:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: GET, Path: /v1/plans}
        ListCoupons:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: GET, Path: /v1/coupons}
        ListCustomerSubscriptions:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: GET, Path: "/v1/customers/{customerId}/subscriptions"}
        ListCustomerPayments:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: GET, Path: "/v1/customers/{customerId}/payments"}
        PutCoupon:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: PUT, Path: "/v1/coupons/{couponId}"}
        GetCoupon:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: GET, Path: "/v1/coupons/{couponId}"}
        SetCoupon:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: PUT, Path: "/v1/subscriptions/{id}/coupon"}
        RemoveCoupon:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: DELETE, Path: "/v1/subscriptions/{id}/coupon"}
        GrantCredit:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/subscriptions/{id}/credits"}
        AddExtra:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: POST, Path: "/v1/subscriptions/{id}/extras"}
        ListInvoices:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: GET, Path: "/v1/subscriptions/{id}/invoices"}
        UpcomingInvoice:
          Type: HttpApi
          Properties: {ApiId: !Ref ShopApi, Method: GET, Path: "/v1/subscriptions/{id}/invoices/upcoming"}

  SubscriptionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: subscription
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                Resource: !If
                  - AdoptsTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}
                  - !GetAtt Table.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !If
                  - AdoptsTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}/index/list
                  - !Sub ${Table.Arn}/index/list
              - Effect: Allow
                Action: ses:SendEmail
                Resource:
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/*
                Condition:
                  StringEquals: {"ses:FromAddress": !Ref AlertFrom}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref PortOneSecret
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt SubscriptionLogs.Arn

  SubscriptionLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  SubscriptionCriticalFilter:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref SubscriptionLogs
      FilterPattern: '{ $.message = "[CRITICAL]*" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Hanbeon/${AWS::StackName}", MetricName: Critical, MetricValue: "1"}

  AdminFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: hanbeon-admin}
    Properties:
      Description: Limits, incidents, lists and reports
      CodeUri: functions/admin
      Role: !GetAtt AdminRole.Arn
      LoggingConfig: {LogGroup: !Ref AdminLogs}
      ReservedConcurrentExecutions: !If [IsStopped, 0, !Ref AWS::NoValue]
      Environment:
        Variables:
          EVENT_WEBHOOK_URL: !Ref EventWebhookUrl
      Events:
        Health:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/health"}
        PutLimit:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: PUT, Path: "/v1/merchants/{merchantId}/cancel-limit"}
        GetLimit:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/merchants/{merchantId}/cancel-limit"}
        RemoveLimit:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: DELETE, Path: "/v1/merchants/{merchantId}/cancel-limit"}
        ListLimits:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/cancel-limits"}
        ListFullestLimits:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/cancel-limits/fullest"}
        GetStatement:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/merchants/{merchantId}/statement"}
        GetDailyTotals:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/reports/days"}
        SubscriptionReport:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/reports/subscriptions"}
        Search:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: POST, Path: "/v1/search"}
        ListIncidents:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/incidents"}
        ResolveIncident:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: POST, Path: "/v1/incidents/{id}/resolve"}
        RedeliverEvents:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: POST, Path: "/v1/events/redeliver"}
        ListWork:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/work"}
        ListPayments:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/payments"}
        ListCancels:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/cancels"}
        SyncPayment:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: POST, Path: "/v1/payments/{paymentKey}/sync"}
        ResolveCancel:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: POST, Path: "/v1/payments/{paymentKey}/cancels/{id}/resolve"}
        ListSubscriptions:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/subscriptions"}
        SyncSubscription:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: POST, Path: "/v1/subscriptions/{id}/sync"}
        ListMovements:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/movements"}
        DailyReport:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/reports/daily"}

  AdminRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: admin
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                Resource: !If
                  - AdoptsTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}
                  - !GetAtt Table.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !If
                  - AdoptsTable
                  - - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}/index/due
                    - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}/index/list
                  - - !Sub ${Table.Arn}/index/due
                    - !Sub ${Table.Arn}/index/list
              - Effect: Allow
                Action: ses:SendEmail
                Resource:
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/*
                Condition:
                  StringEquals: {"ses:FromAddress": !Ref AlertFrom}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref PortOneSecret
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt AdminLogs.Arn

  AdminLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  AdminCriticalFilter:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref AdminLogs
      FilterPattern: '{ $.message = "[CRITICAL]*" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Hanbeon/${AWS::StackName}", MetricName: Critical, MetricValue: "1"}

  WebhookFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: hanbeon-webhook}
    Properties:
      Description: Verifies PortOne's webhooks and syncs the payments that they name
      CodeUri: functions/webhook
      Role: !GetAtt WebhookRole.Arn
      LoggingConfig: {LogGroup: !Ref WebhookLogs}
      # A Function URL has no other throttle, and a flood of unsigned calls could starve refunds.
      ReservedConcurrentExecutions: !If
        - InMaintenance
        - 0
        - !If [CapsWebhook, !Ref WebhookConcurrency, !Ref AWS::NoValue]

  # Open to all, as PortOne cannot sign for IAM. The function checks PortOne's own signature.
  WebhookFunctionUrl:
    Type: AWS::Lambda::Url
    Properties:
      TargetFunctionArn: !GetAtt WebhookFunction.Arn
      AuthType: NONE

  WebhookUrlPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref WebhookFunction
      Principal: "*"
      Action: lambda:InvokeFunctionUrl
      FunctionUrlAuthType: NONE

  WebhookInvokePermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref WebhookFunction
      Principal: "*"
      Action: lambda:InvokeFunction
      InvokedViaFunctionUrl: true

  WebhookRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: webhook
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                Resource: !If
                  - AdoptsTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}
                  - !GetAtt Table.Arn
              - Effect: Allow
                Action: ses:SendEmail
                Resource:
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/*
                Condition:
                  StringEquals: {"ses:FromAddress": !Ref AlertFrom}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref PortOneSecret
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt WebhookLogs.Arn

  WebhookLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  WebhookCriticalFilter:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref WebhookLogs
      FilterPattern: '{ $.message = "[CRITICAL]*" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Hanbeon/${AWS::StackName}", MetricName: Critical, MetricValue: "1"}

  SweeperFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: hanbeon-sweeper}
      cfn-lint:
        config:
          # Each asks for a place to keep a failed trigger. A trigger holds nothing worth keeping:
          # the work stays due in the table, and an alarm fires if sweeps stop.
          ignore_checks: [ES1001, ES1007, ES4000]
    Properties:
      Description: Finishes open work, delivers the outbox and reconciles
      CodeUri: functions/sweeper
      Role: !GetAtt SweeperRole.Arn
      LoggingConfig: {LogGroup: !Ref SweeperLogs}
      ReservedConcurrentExecutions: !If [InMaintenance, 0, !Ref AWS::NoValue]
      # For the CPU that comes with it: a backlog needs half a core. See docs/performance.md.
      MemorySize: 1024
      # Ends before the next sweep begins.
      Timeout: 55
      Environment:
        Variables:
          EVENT_BUS_NAME: !Ref EventBus
          EVENT_WEBHOOK_URL: !Ref EventWebhookUrl
          SWEEP_CALLS_PER_SECOND: !Ref SweepCallsPerSecond
      # The next minute's sweep is the retry.
      EventInvokeConfig:
        MaximumEventAgeInSeconds: 60
        MaximumRetryAttempts: 0
      Events:
        EveryMinute:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)
            Input: !Sub '{"worker": 1, "of": ${SweepWorkers}}'
        # Sends new messages without waiting for the next sweep. Delivering one changes or deletes
        # its row and inserts no other OUTBOX# row, so the stream cannot trigger itself.
        NewMessage:
          Type: DynamoDB
          Properties:
            Stream: !If [AdoptsTable, !Ref ExistingTableStreamArn, !GetAtt Table.StreamArn]
            StartingPosition: LATEST
            BatchSize: 100
            MaximumRetryAttempts: 2
            MaximumRecordAgeInSeconds: 120
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName": ["INSERT"], "dynamodb": {"Keys": {"pk": {"S": [{"prefix": "OUTBOX#"}]}}}}'

  # A reader of its own: a shard's batches run one after another, so on the one above an endpoint
  # that hangs would delay EventBridge.
  NewWebhook:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasEventWebhook
    Metadata:
      cfn-lint:
        config:
          # A lost batch loses nothing, as for the reader above.
          ignore_checks: [ES1001]
    Properties:
      FunctionName: !Ref SweeperFunction
      EventSourceArn: !If [AdoptsTable, !Ref ExistingTableStreamArn, !GetAtt Table.StreamArn]
      StartingPosition: LATEST
      BatchSize: 100
      MaximumRetryAttempts: 2
      MaximumRecordAgeInSeconds: 120
      FilterCriteria:
        Filters:
          - Pattern: '{"eventName": ["INSERT"], "dynamodb": {"Keys": {"pk": {"S": [{"prefix": "WEBHOOK#"}]}}}}'

  # The other workers. Each target is an invocation of its own, and a rule takes five at most.

  WorkersTwoToFour:
    Type: AWS::Events::Rule
    Condition: HasTwoWorkers
    Metadata:
      cfn-lint:
        config:
          # A lost trigger loses nothing, as for the first worker's.
          ignore_checks: [ES4000]
    Properties:
      ScheduleExpression: rate(1 minute)
      Targets:
        - {Id: worker2, Arn: !GetAtt SweeperFunction.Arn, Input: !Sub '{"worker": 2, "of": ${SweepWorkers}}'}
        - !If
          - HasFourWorkers
          - {Id: worker3, Arn: !GetAtt SweeperFunction.Arn, Input: !Sub '{"worker": 3, "of": ${SweepWorkers}}'}
          - !Ref AWS::NoValue
        - !If
          - HasFourWorkers
          - {Id: worker4, Arn: !GetAtt SweeperFunction.Arn, Input: !Sub '{"worker": 4, "of": ${SweepWorkers}}'}
          - !Ref AWS::NoValue

  WorkersTwoToFourPermission:
    Type: AWS::Lambda::Permission
    Condition: HasTwoWorkers
    Metadata:
      cfn-lint:
        config:
          # It does not see the EventInvokeConfig that the function has.
          ignore_checks: [ES1007]
    Properties:
      FunctionName: !Ref SweeperFunction
      Principal: events.amazonaws.com
      Action: lambda:InvokeFunction
      SourceArn: !GetAtt WorkersTwoToFour.Arn

  WorkersFiveToEight:
    Type: AWS::Events::Rule
    Condition: HasEightWorkers
    Metadata:
      cfn-lint:
        config:
          # A lost trigger loses nothing, as for the first worker's.
          ignore_checks: [ES4000]
    Properties:
      ScheduleExpression: rate(1 minute)
      Targets:
        - {Id: worker5, Arn: !GetAtt SweeperFunction.Arn, Input: !Sub '{"worker": 5, "of": ${SweepWorkers}}'}
        - {Id: worker6, Arn: !GetAtt SweeperFunction.Arn, Input: !Sub '{"worker": 6, "of": ${SweepWorkers}}'}
        - {Id: worker7, Arn: !GetAtt SweeperFunction.Arn, Input: !Sub '{"worker": 7, "of": ${SweepWorkers}}'}
        - {Id: worker8, Arn: !GetAtt SweeperFunction.Arn, Input: !Sub '{"worker": 8, "of": ${SweepWorkers}}'}

  WorkersFiveToEightPermission:
    Type: AWS::Lambda::Permission
    Condition: HasEightWorkers
    Metadata:
      cfn-lint:
        config:
          # It does not see the EventInvokeConfig that the function has.
          ignore_checks: [ES1007]
    Properties:
      FunctionName: !Ref SweeperFunction
      Principal: events.amazonaws.com
      Action: lambda:InvokeFunction
      SourceArn: !GetAtt WorkersFiveToEight.Arn

  SweeperRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: sweeper
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:DeleteItem
                Resource: !If
                  - AdoptsTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}
                  - !GetAtt Table.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !If
                  - AdoptsTable
                  - - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}/index/due
                    - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}/index/list
                  - - !Sub ${Table.Arn}/index/due
                    - !Sub ${Table.Arn}/index/list
              - Effect: Allow
                Action:
                  - dynamodb:DescribeStream
                  - dynamodb:GetRecords
                  - dynamodb:GetShardIterator
                  - dynamodb:ListStreams
                Resource: !If
                  - AdoptsTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTableName}/stream/*
                  - !GetAtt Table.StreamArn
              - Effect: Allow
                Action: events:PutEvents
                Resource: !GetAtt EventBus.Arn
              - Effect: Allow
                Action: ses:SendEmail
                Resource:
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/*
                Condition:
                  StringEquals: {"ses:FromAddress": !Ref AlertFrom}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref PortOneSecret
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt SweeperLogs.Arn

  SweeperLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  SweeperCriticalFilter:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref SweeperLogs
      FilterPattern: '{ $.message = "[CRITICAL]*" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Hanbeon/${AWS::StackName}", MetricName: Critical, MetricValue: "1"}

  # Alarms. They reach a person without the table, SES or any of the functions.

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Metadata:
      cfn-lint:
        config:
          # A dead-letter queue for alarms would need an alarm of its own. CloudWatch keeps the history.
          ignore_checks: [ES7000]
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  CriticalAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A function logged [CRITICAL]. List the open incidents, and search the logs for that word.
      Namespace: !Sub Hanbeon/${AWS::StackName}
      MetricName: Critical
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  OverdueWorkAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Work has been due for over 15 minutes, so the sweeper is not keeping up. List the open work.
      Namespace: Hanbeon
      MetricName: OldestDueSeconds
      Dimensions: [{Name: Table, Value: !If [AdoptsTable, !Ref ExistingTableName, !Ref Table]}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 900
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  SilentSweeperAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No sweep has finished for 10 minutes, so open work is not being finished. Read the sweeper's log.
      Namespace: Hanbeon
      MetricName: Sweeps
      Dimensions: [{Name: Table, Value: !If [AdoptsTable, !Ref ExistingTableName, !Ref Table]}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  SweepErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Sweeps met errors in 3 of 5 minutes. The table may be refusing calls. Read the sweeper's log.
      Namespace: Hanbeon
      MetricName: Errors
      Dimensions: [{Name: Table, Value: !If [AdoptsTable, !Ref ExistingTableName, !Ref Table]}]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 5
      DatapointsToAlarm: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  UndeliveredMessagesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Events or mail failed to go out 3 times in 15 minutes. List the open work, and check SES, the event bus and the event webhook's endpoint.
      Namespace: Hanbeon
      MetricName: Undelivered
      Dimensions: [{Name: Table, Value: !If [AdoptsTable, !Ref ExistingTableName, !Ref Table]}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # A function that answers 503 is no Lambda error, so each way in has an alarm of its own. One 503
  # only asks the caller to try again; five in five minutes mean that trying again does not help.

  ShopApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The shop's API answered 5xx 5 times in 5 minutes. Read the logs of the cancel and subscription functions.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref ShopApi}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  OperatorApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The operator's API answered 5xx 5 times in 5 minutes. Read the admin function's log.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref OperatorApi}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  WebhookErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The webhook's URL answered 5xx 5 times in 5 minutes. Read the webhook function's log.
      Namespace: AWS/Lambda
      MetricName: Url5xxCount
      Dimensions: [{Name: FunctionName, Value: !Ref WebhookFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  FunctionErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A function could not start, panicked, timed out or ran out of memory. The dashboard shows which.
      Metrics:
        - {Id: total, Expression: SUM(METRICS()), Label: Errors of all functions}
        - Id: cancel
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref CancelFunction}]}
            Period: 300
            Stat: Sum
        - Id: subscription
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref SubscriptionFunction}]}
            Period: 300
            Stat: Sum
        - Id: admin
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref AdminFunction}]}
            Period: 300
            Stat: Sum
        - Id: webhook
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref WebhookFunction}]}
            Period: 300
            Stat: Sum
        - Id: sweeper
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref SweeperFunction}]}
            Period: 300
            Stat: Sum
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  FunctionThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda refused to run a function for lack of concurrency. The dashboard shows which.
      Metrics:
        - {Id: total, Expression: SUM(METRICS()), Label: Throttles of all functions}
        - Id: cancel
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{Name: FunctionName, Value: !Ref CancelFunction}]}
            Period: 300
            Stat: Sum
        - Id: subscription
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{Name: FunctionName, Value: !Ref SubscriptionFunction}]}
            Period: 300
            Stat: Sum
        - Id: admin
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{Name: FunctionName, Value: !Ref AdminFunction}]}
            Period: 300
            Stat: Sum
        - Id: webhook
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{Name: FunctionName, Value: !Ref WebhookFunction}]}
            Period: 300
            Stat: Sum
        - Id: sweeper
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{Name: FunctionName, Value: !Ref SweeperFunction}]}
            Period: 300
            Stat: Sum
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardBody: !Sub
        - |
          {"widgets": [
            {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
              "${CriticalAlarm.Arn}", "${OverdueWorkAlarm.Arn}", "${SilentSweeperAlarm.Arn}",
              "${SweepErrorsAlarm.Arn}", "${UndeliveredMessagesAlarm.Arn}", "${ShopApiErrorsAlarm.Arn}",
              "${OperatorApiErrorsAlarm.Arn}", "${WebhookErrorsAlarm.Arn}", "${FunctionErrorsAlarm.Arn}",
              "${FunctionThrottlesAlarm.Arn}"]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Oldest due work, in seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
                ["Hanbeon", "OldestDueSeconds", "Table", "${TableName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Sweeper", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["Hanbeon", "Sweeps", "Table", "${TableName}"],
                ["Hanbeon", "Advanced", "Table", "${TableName}"],
                ["Hanbeon", "Delivered", "Table", "${TableName}"],
                ["Hanbeon", "Undelivered", "Table", "${TableName}"],
                ["Hanbeon", "Errors", "Table", "${TableName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "API requests", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["AWS/ApiGateway", "Count", "ApiId", "${ShopApi}", {"label": "shop requests"}],
                ["AWS/ApiGateway", "5xx", "ApiId", "${ShopApi}", {"label": "shop 5xx"}],
                ["AWS/ApiGateway", "Count", "ApiId", "${OperatorApi}", {"label": "operator requests"}],
                ["AWS/ApiGateway", "5xx", "ApiId", "${OperatorApi}", {"label": "operator 5xx"}],
                ["AWS/Lambda", "UrlRequestCount", "FunctionName", "${WebhookFunction}", {"label": "webhook requests"}],
                ["AWS/Lambda", "Url5xxCount", "FunctionName", "${WebhookFunction}", {"label": "webhook 5xx"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["AWS/Lambda", "Errors", "FunctionName", "${CancelFunction}", {"label": "cancel"}],
                ["AWS/Lambda", "Errors", "FunctionName", "${SubscriptionFunction}", {"label": "subscription"}],
                ["AWS/Lambda", "Errors", "FunctionName", "${AdminFunction}", {"label": "admin"}],
                ["AWS/Lambda", "Errors", "FunctionName", "${WebhookFunction}", {"label": "webhook"}],
                ["AWS/Lambda", "Errors", "FunctionName", "${SweeperFunction}", {"label": "sweeper"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Function throttles", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["AWS/Lambda", "Throttles", "FunctionName", "${CancelFunction}", {"label": "cancel"}],
                ["AWS/Lambda", "Throttles", "FunctionName", "${SubscriptionFunction}", {"label": "subscription"}],
                ["AWS/Lambda", "Throttles", "FunctionName", "${AdminFunction}", {"label": "admin"}],
                ["AWS/Lambda", "Throttles", "FunctionName", "${WebhookFunction}", {"label": "webhook"}],
                ["AWS/Lambda", "Throttles", "FunctionName", "${SweeperFunction}", {"label": "sweeper"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Function duration, p99", "region": "${AWS::Region}", "stat": "p99", "period": 300, "metrics": [
                ["AWS/Lambda", "Duration", "FunctionName", "${CancelFunction}", {"label": "cancel"}],
                ["AWS/Lambda", "Duration", "FunctionName", "${SubscriptionFunction}", {"label": "subscription"}],
                ["AWS/Lambda", "Duration", "FunctionName", "${AdminFunction}", {"label": "admin"}],
                ["AWS/Lambda", "Duration", "FunctionName", "${WebhookFunction}", {"label": "webhook"}],
                ["AWS/Lambda", "Duration", "FunctionName", "${SweeperFunction}", {"label": "sweeper"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Table contention", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["AWS/DynamoDB", "TransactionConflict", "TableName", "${TableName}"],
                ["AWS/DynamoDB", "ReadThrottleEvents", "TableName", "${TableName}"],
                ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${TableName}"]]}},
            {"type": "log", "width": 16, "height": 6, "properties": {
              "title": "Errors in the logs", "region": "${AWS::Region}", "view": "table",
              "query": "SOURCE '${CancelLogs}' | SOURCE '${SubscriptionLogs}' | SOURCE '${AdminLogs}' | SOURCE '${WebhookLogs}' | SOURCE '${SweeperLogs}' | filter level = 'ERROR' | fields @timestamp, message | sort @timestamp desc | limit 50"}}
          ]}
        - TableName: !If [AdoptsTable, !Ref ExistingTableName, !Ref Table]

Outputs:
  ShopApiUrl:
    Description: The API for the shop's backend
    Value: !Sub https://${ShopApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
    Export: {Name: !Sub "${AWS::StackName}-ShopApiUrl"}
  OperatorApiUrl:
    Description: The API for operators
    Value: !Sub https://${OperatorApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
    Export: {Name: !Sub "${AWS::StackName}-OperatorApiUrl"}
  WebhookUrl:
    Description: Enter this as the webhook URL in PortOne's console
    Value: !GetAtt WebhookFunctionUrl.FunctionUrl
    Export: {Name: !Sub "${AWS::StackName}-WebhookUrl"}
  TableName:
    Description: The table in use, which outlives the stack
    Value: !If [AdoptsTable, !Ref ExistingTableName, !Ref Table]
  EventBusName:
    Description: The bus that carries Hanbeon's events
    Value: !Ref EventBus
  PortOneSecretArn:
    Description: Put PortOne's secrets here after the first deploy
    Value: !Ref PortOneSecret
  AlarmTopicArn:
    Description: The topic that the alarms notify
    Value: !Ref AlarmTopic
  AlertFrom:
    Description: The sender that must be verified in SES
    Value: !Ref AlertFrom
  ShopPolicyArn:
    Description: Attach this to the backend's role
    Value: !Ref ShopPolicy
    Export: {Name: !Sub "${AWS::StackName}-ShopPolicyArn"}
  OperatorPolicyArn:
    Description: Attach this to the operators' role
    Value: !Ref OperatorPolicy
    Export: {Name: !Sub "${AWS::StackName}-OperatorPolicyArn"}
  SupportPolicyArn:
    Description: Attach this to the support staff's role
    Value: !Ref SupportPolicy
    Export: {Name: !Sub "${AWS::StackName}-SupportPolicyArn"}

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
  AlertFrom:
    Type: String
    Description: The sender of all mail, verified in SES in this region
    AllowedPattern: '[^\s@,;<>"]+@[^\s@,;<>"]+'
    ConstraintDescription: must be one mail address without a display name
  AlertTo:
    Type: String
    Description: The admins who get alerts, separated by commas
    AllowedPattern: '( *[^\s@,;<>"]+@[^\s@,;<>"]+ *(,|$)){1,50}'
    ConstraintDescription: must be 1 to 50 mail addresses, separated by commas
  AlarmEmail:
    Type: String
    Description: An address to subscribe to the CloudWatch alarms; empty to subscribe to the topic yourself
    Default: ""
    AllowedPattern: '([^\s@,;<>"]+@[^\s@,;<>"]+)?'
    ConstraintDescription: must be one mail address, or empty
  CustomerNotices:
    Type: String
    Description: Whether Hanbeon mails customers about a failed renewal, or only sends the event
    Default: EMAIL
    AllowedValues: [EMAIL, EVENT_ONLY]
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

Conditions:
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    # Lambda deals out CPU by memory, and a cold start's TLS handshakes want more than the least.
    MemorySize: 256
    # A second short of API Gateway's 30.
    Timeout: 29
    Environment:
      Variables:
        TABLE_NAME: !Ref Table
        PORTONE_SECRET_ARN: !Ref PortOneSecret
        PORTONE_STORE_ID: !Ref PortOneStoreId
        PORTONE_CHANNEL: !Ref PortOneChannel
        PORTONE_API_URL: !Ref PortOneApiUrl
        NOTICE_URL: !Ref NoticeUrl
        ALERT_FROM: !Ref AlertFrom
        ALERT_TO: !Ref AlertTo
        CUSTOMER_NOTICES: !Ref CustomerNotices
        NOTICE_LANGUAGE: !Ref NoticeLanguage
        DAILY_CANCEL_LIMIT: !Ref DailyCancelLimit
        BILLING_TIME_ZONE: !Ref BillingTimeZone
        DUNNING_DAYS: !Ref DunningDays
        INSTANT_PAYMENT_PREFIX: !Ref InstantPaymentPrefix
        SCHEDULED_PAYMENT_PREFIX: !Ref ScheduledPaymentPrefix
        LOG_LEVEL: !Ref LogLevel

Resources:
  # State

  # It has no TTL: a gate that expired would let the same refund through again.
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

  # Neither policy grants lambda:InvokeFunction, with which a caller could claim any identity.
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
                Resource: !GetAtt Table.Arn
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
      Description: Plans and subscriptions
      CodeUri: functions/subscription
      Role: !GetAtt SubscriptionRole.Arn
      LoggingConfig: {LogGroup: !Ref SubscriptionLogs}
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
                Resource: !GetAtt Table.Arn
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
        ListIncidents:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/incidents"}
        ResolveIncident:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: POST, Path: "/v1/incidents/{id}/resolve"}
        ListWork:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/work"}
        ListPayments:
          Type: HttpApi
          Properties: {ApiId: !Ref OperatorApi, Method: GET, Path: "/v1/payments"}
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
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource:
                  - !Sub ${Table.Arn}/index/due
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
                Resource: !GetAtt Table.Arn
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
      # Ends before the next sweep begins.
      Timeout: 55
      Environment:
        Variables:
          EVENT_BUS_NAME: !Ref EventBus
      # The next minute's sweep is the retry.
      EventInvokeConfig:
        MaximumEventAgeInSeconds: 60
        MaximumRetryAttempts: 0
      Events:
        EveryMinute:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)
        # Only makes messages prompt. Delivering one changes or deletes its row and inserts none,
        # so the stream cannot feed itself.
        NewMessage:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Table.StreamArn
            StartingPosition: LATEST
            BatchSize: 100
            MaximumRetryAttempts: 2
            MaximumRecordAgeInSeconds: 120
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName": ["INSERT"], "dynamodb": {"Keys": {"pk": {"S": [{"prefix": "OUTBOX#"}]}}}}'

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
                  - dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource:
                  - !Sub ${Table.Arn}/index/due
                  - !Sub ${Table.Arn}/index/list
              - Effect: Allow
                Action:
                  - dynamodb:DescribeStream
                  - dynamodb:GetRecords
                  - dynamodb:GetShardIterator
                  - dynamodb:ListStreams
                Resource: !GetAtt Table.StreamArn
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
      Dimensions: [{Name: Table, Value: !Ref Table}]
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
      Dimensions: [{Name: Table, Value: !Ref Table}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 2, "properties": {"title": "Alarms", "alarms": [
            "${CriticalAlarm.Arn}", "${OverdueWorkAlarm.Arn}", "${SilentSweeperAlarm.Arn}"]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Oldest due work, in seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
              ["Hanbeon", "OldestDueSeconds", "Table", "${Table}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Sweeper", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["Hanbeon", "Sweeps", "Table", "${Table}"],
              ["Hanbeon", "Advanced", "Table", "${Table}"],
              ["Hanbeon", "Delivered", "Table", "${Table}"],
              ["Hanbeon", "Errors", "Table", "${Table}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "API requests", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/ApiGateway", "Count", "ApiId", "${ShopApi}", {"label": "shop requests"}],
              ["AWS/ApiGateway", "5xx", "ApiId", "${ShopApi}", {"label": "shop 5xx"}],
              ["AWS/ApiGateway", "Count", "ApiId", "${OperatorApi}", {"label": "operator requests"}],
              ["AWS/ApiGateway", "5xx", "ApiId", "${OperatorApi}", {"label": "operator 5xx"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/Lambda", "Errors", "FunctionName", "${CancelFunction}", {"label": "cancel"}],
              ["AWS/Lambda", "Errors", "FunctionName", "${SubscriptionFunction}", {"label": "subscription"}],
              ["AWS/Lambda", "Errors", "FunctionName", "${AdminFunction}", {"label": "admin"}],
              ["AWS/Lambda", "Errors", "FunctionName", "${WebhookFunction}", {"label": "webhook"}],
              ["AWS/Lambda", "Errors", "FunctionName", "${SweeperFunction}", {"label": "sweeper"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Function duration, p99", "region": "${AWS::Region}", "stat": "p99", "period": 300, "metrics": [
              ["AWS/Lambda", "Duration", "FunctionName", "${CancelFunction}", {"label": "cancel"}],
              ["AWS/Lambda", "Duration", "FunctionName", "${SubscriptionFunction}", {"label": "subscription"}],
              ["AWS/Lambda", "Duration", "FunctionName", "${AdminFunction}", {"label": "admin"}],
              ["AWS/Lambda", "Duration", "FunctionName", "${WebhookFunction}", {"label": "webhook"}],
              ["AWS/Lambda", "Duration", "FunctionName", "${SweeperFunction}", {"label": "sweeper"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Table contention", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/DynamoDB", "TransactionConflict", "TableName", "${Table}"],
              ["AWS/DynamoDB", "ReadThrottleEvents", "TableName", "${Table}"],
              ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${Table}"]]}},
          {"type": "log", "width": 24, "height": 6, "properties": {
            "title": "Errors in the logs", "region": "${AWS::Region}", "view": "table",
            "query": "SOURCE '${CancelLogs}' | SOURCE '${SubscriptionLogs}' | SOURCE '${AdminLogs}' | SOURCE '${WebhookLogs}' | SOURCE '${SweeperLogs}' | filter level = 'ERROR' | fields @timestamp, message | sort @timestamp desc | limit 50"}}
        ]}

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
    Description: The table, which outlives the stack
    Value: !Ref Table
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

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.Objects;
import java.util.TreeMap;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Refunds 1,000 won, once for a claim's id: java Refund.java PAYMENT_ID CLAIM_ID */
public final class Refund {
  private static final int TRIES = 5;
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  public static void main(String[] args) throws GeneralSecurityException, InterruptedException {
    // API Gateway decodes a path before Hanbeon sees it. In the query, any payment id is safe.
    var key = URLEncoder.encode(args[0], UTF_8)
        .replace("+", "%20").replace("*", "%2A").replace("%7E", "~");
    var uri = URI.create(env("HANBEON_URL") + "/v1/payments/-/cancels?paymentKey=" + key);
    var body = "{\"amount\": 1000, \"reason\": \"Late delivery\"}";

    // The same body under the same key never refunds twice, so only a clear answer ends the loop.
    for (int tries = 1; tries <= TRIES; tries++) {
      try {
        var reply = HTTP.send(signed(uri, body, args[1]), HttpResponse.BodyHandlers.ofString());
        if (reply.statusCode() < 500 && reply.statusCode() != 429) {
          // After a 202 Hanbeon finishes the refund by itself, and sends an event.
          System.out.println(reply.statusCode() + " " + reply.body());
          System.exit(reply.statusCode() < 300 ? 0 : 1);
        }
      } catch (IOException noAnswer) {
        System.err.println("no answer: " + noAnswer.getMessage());
      }
      Thread.sleep(1000L * tries);
    }
    throw new IllegalStateException("the outcome is unknown: run this again with the same claim");
  }

  /** Signature Version 4, for a path that needs no escaping and a query of one parameter. */
  private static HttpRequest signed(URI uri, String body, String claim)
      throws GeneralSecurityException {
    var time = ZonedDateTime.now(ZoneOffset.UTC)
        .format(DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss'Z'"));
    var headers = new TreeMap<String, String>();
    headers.put("host", uri.getAuthority());
    headers.put("x-amz-date", time);
    if (System.getenv("AWS_SESSION_TOKEN") != null) {
      headers.put("x-amz-security-token", env("AWS_SESSION_TOKEN"));
    }
    var names = String.join(";", headers.keySet());
    var lines = new StringBuilder();
    headers.forEach((name, value) -> lines.append(name + ":" + value + "\n"));
    var canonical =
        String.join("\n", "POST", uri.getRawPath(), uri.getRawQuery(), lines, names, sha256(body));
    var scope = time.substring(0, 8) + "/" + env("AWS_REGION") + "/execute-api/aws4_request";
    var secret = ("AWS4" + env("AWS_SECRET_ACCESS_KEY")).getBytes(UTF_8);
    for (var part : scope.split("/")) {
      secret = hmac(secret, part);
    }
    var signature =
        hmac(secret, String.join("\n", "AWS4-HMAC-SHA256", time, scope, sha256(canonical)));
    headers.put("authorization", "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s"
        .formatted(env("AWS_ACCESS_KEY_ID"), scope, names, HexFormat.of().formatHex(signature)));
    headers.put("idempotency-key", claim);
    headers.put("content-type", "application/json");
    headers.remove("host"); // The client sets it.

    var request = HttpRequest.newBuilder(uri).timeout(Duration.ofSeconds(35));
    headers.forEach(request::header);
    return request.POST(HttpRequest.BodyPublishers.ofString(body)).build();
  }

  private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
    var mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(key, "HmacSHA256"));
    return mac.doFinal(text.getBytes(UTF_8));
  }

  private static String sha256(String text) throws GeneralSecurityException {
    var digest = MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8));
    return HexFormat.of().formatHex(digest);
  }

  private static String env(String name) {
    return Objects.requireNonNull(System.getenv(name), name + " is not set");
  }
}

import java.io.File;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ShortBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.sound.sampled.AudioFormat;
import javax.sound.sampled.AudioInputStream;
import javax.sound.sampled.AudioSystem;
import selective.runtime.Model;
import selective.runtime.Tensor;

/** Prints the tokens of what is said in a WAV file: Transcribe MODEL.ptl SPEECH.wav */
public final class Transcribe {
  private static final AudioFormat WHISPERS = new AudioFormat(16000, 16, 1, true, false);

  public static void main(String[] arguments) throws Exception {
    float[] audio = read(new File(arguments[1]));
    try (Model model = Model.load(arguments[0])) {
      String about = new String(model.extraFiles().get("generator.json"), StandardCharsets.UTF_8);
      List<String> stopTokens = numbers(about, "stop_tokens");
      int maxLength = Integer.parseInt(numbers(about, "max_length").get(0));
      long token = Long.parseLong(numbers(about, "start_token").get(0));

      model.run("encode", Tensor.of(audio, audio.length));
      for (int count = 0; count < maxLength; count++) {
        token = largest(((Tensor) model.forward(Tensor.of(new long[] {token}, 1))).toFloatArray());
        if (stopTokens.contains(Long.toString(token))) break;
        System.out.println(token);
      }
    }
  }

  private static float[] read(File file) throws Exception {
    try (AudioInputStream stored = AudioSystem.getAudioInputStream(file)) {
      byte[] bytes = AudioSystem.getAudioInputStream(WHISPERS, stored).readAllBytes();
      ShortBuffer samples = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asShortBuffer();
      float[] audio = new float[samples.remaining()];
      for (int i = 0; i < audio.length; i++) audio[i] = samples.get(i) / 32768f;
      return audio;
    }
  }

  /** Java has no JSON parser. An app would use its own. */
  private static List<String> numbers(String json, String key) {
    Matcher found = Pattern.compile('"' + key + "\":\\[?([0-9,]*)").matcher(json);
    if (!found.find()) throw new IllegalArgumentException("the model does not give " + key);
    return Arrays.asList(found.group(1).split(","));
  }

  private static int largest(float[] logits) {
    int best = 0;
    for (int i = 1; i < logits.length; i++) {
      if (logits[i] > logits[best]) best = i;
    }
    return best;
  }
}

import java.util.Arrays;
import selective.runtime.Model;
import selective.runtime.Tensor;

/** Prints the best tokens/s on one thread: Generate MODEL.ptl PROMPT TOKENS RUNS */
public final class Generate {
  public static void main(String[] arguments) {
    long[] prompt = new long[Integer.parseInt(arguments[1])];
    Arrays.fill(prompt, 2);
    int tokens = Integer.parseInt(arguments[2]);
    long least = Long.MAX_VALUE;
    Model.setThreads(1);
    try (Model model = Model.load(arguments[0])) {
      for (int run = Integer.parseInt(arguments[3]); run > 0; run--) {
        model.run("reset");
        model.forward(Tensor.of(prompt, prompt.length));
        long started = System.nanoTime();
        for (int count = 0; count < tokens; count++) model.forward(Tensor.of(new long[] {2}, 1));
        least = Math.min(least, System.nanoTime() - started);
      }
    }
    System.out.println(tokens * 1e9 / least);
  }
}
